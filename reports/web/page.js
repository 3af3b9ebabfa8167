// The address says what is shown, so that every view can be linked to and Back works.

const viewer = document.getElementById("viewer");
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
let overviewScroll = 0;
let shownView = null;

async function route() {
  const address = location.hash;
  const place = Object.fromEntries(new URLSearchParams(address.slice(1)));
  const run = Object.hasOwn(DATA.runs, place.run) ? DATA.runs[place.run] : null;
  const boards = all(".board");
  const board = boards[run?.board ?? Number(place.board)] ?? boards[0];
  let content = [];
  if (run) {
    const view = place.task === undefined ? runView : episodeView;
    content = await view(place).catch((error) => h("p", { class: "notice incomplete" }, error.message));
    if (address !== location.hash) return;
    if (viewer.hidden) overviewScroll = scrollY;
  }
  viewer.replaceChildren(h("div", {}, content));
  viewer.hidden = !run;
  document.body.classList.toggle("viewing", Boolean(run));
  for (const one of boards) one.hidden = one !== board;
  for (const one of all("nav a")) one.href = link({ board: board.dataset.board, part: one.dataset.part });

  const view = run && JSON.stringify([place.run, place.task]);
  const part = all("section", board).find((one) => one.dataset.part === place.part);
  if (run && view !== shownView) scrollTo(0, 0);
  else if (!run && part) part.scrollIntoView();
  else if (!run && shownView) scrollTo(0, overviewScroll);
  shownView = view;
}

function setUpLeaderboard(root) {
  const selects = all("select", root);
  root.addEventListener("change", () => {
    const bodies = all("tbody", root);
    for (const body of bodies) body.hidden = selects.some(({ name, value }) => body.dataset[name] !== value);
    root.querySelector(".empty").hidden = bodies.some((body) => !body.hidden);
  });
  for (const button of all("button", root)) {
    button.addEventListener("click", () => {
      const score = (row) => Number(all(".score", row)[button.dataset.sort].dataset.value);
      for (const body of all("tbody", root)) body.append(...[...body.rows].sort((a, b) => score(b) - score(a)));
      for (const one of all("button", root)) one.setAttribute("aria-pressed", one === button);
    });
  }
}

function setUpHeatMap(root) {
  for (const button of all("button", root)) {
    button.addEventListener("click", () => {
      for (const one of all("button", root)) one.setAttribute("aria-pressed", one === button);
      for (const face of all("span[data-measure]", root)) face.hidden = face.dataset.measure !== button.dataset.measure;
    });
  }
}

all(".leaderboard").forEach(setUpLeaderboard);
all(".heat").forEach(setUpHeatMap);
for (const one of all("nav a")) one.addEventListener("click", () => one.hash === location.hash && route());
addEventListener("hashchange", route);
route();
