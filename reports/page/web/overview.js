// The overview's filters. Each control has a name in the address, and the page follows the address.

const OVERVIEW_KEYS = ["board", "part", "scenario", "language", "domain", "sort", "measure", "contestant", "setting"];

function showOverview(board, place) {
  const lacks = (name) => new Unknown(`${name} “${place[name]}”`);
  for (const select of all("select", board)) {
    const usual = all("option", select).find((one) => one.defaultSelected) ?? select.options[0];
    select.value = place[select.name] ?? usual.value;
    if (select.selectedIndex < 0) throw lacks(select.name);
  }
  for (const root of all(".filtered", board)) {
    const selects = all("select", root);
    const choices = all("[data-choice]", root);
    for (const one of choices) one.hidden = selects.some(({ name, value }) => one.dataset[name] !== value);
    root.querySelector(".empty").hidden = choices.some((one) => !one.hidden);
  }
  for (const [name, buttons] of grouped(all("button[name]", board), (one) => one.name)) {
    const pressed = place[name] ? buttons.find((one) => one.value === place[name]) : buttons[0];
    if (!pressed) throw lacks(name);
    for (const one of buttons) one.setAttribute("aria-pressed", one === pressed);
    if (name === "sort") sortLeaderboard(board, buttons.indexOf(pressed));
    else for (const face of all("[data-measure]", board)) face.hidden = face.dataset.measure !== pressed.value;
  }
}

/** The first column is in order of rank already. */
function sortLeaderboard(board, column) {
  const key = (row) => (column ? -all(".score", row)[column].dataset.value : Number(row.dataset.order));
  for (const body of all(".leaderboard tbody", board)) {
    const rows = [...body.rows].sort((a, b) => key(a) - key(b));
    if (rows.some((row, at) => row !== body.rows[at])) body.append(...rows);
  }
}

function setUpOverview(board) {
  const choose = ({ name, value }, section) => {
    const place = { ...placeOf(location.hash), board: board.dataset.board, part: section.dataset.part, [name]: value };
    keep(place);
    showOverview(board, place);
  };
  for (const control of all("select, button[name]", board)) {
    const event = control.matches("select") ? "change" : "click";
    control.addEventListener(event, () => choose(control, control.closest("section")));
  }
}
