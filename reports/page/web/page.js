// The address says what is shown, so that every view can be linked to and Back works.

const viewer = document.getElementById("viewer");
const boards = all(".board");
const reportTitle = document.title;
const VIEWS = {
  episode: [episodeView, ["episode", "beside", "filter", "from"]],
  run: [runView, ["run", "filter", "part"]],
  view: [findView, FIND_KEYS],
};
let latest = null; // of the routes that have begun
let shownView = null;
let overviewPlace = {}; // as it was last left

async function viewOf(place) {
  const [, [view, keys]] = Object.entries(VIEWS).find(([key]) => key in place) ?? [, [overview, OVERVIEW_KEYS]];
  const stray = Object.keys(place).find((key) => !keys.includes(key));
  if (stray) throw new Unknown(`view or filter “${stray}”`);
  if (view === findView && place.view !== "find") throw new Unknown(`view “${place.view}”`);
  return view(place);
}

function overview(place) {
  const board = place.board ? boards.find((one) => one.dataset.board === place.board) : boards[0];
  if (!board) throw new Unknown(`tab ${place.board}`);
  const start = all("section", board).find((one) => one.dataset.part === place.part);
  if (place.part && !start) throw new Unknown(`section “${place.part}”`);
  showOverview(board, place);
  return { board: board.dataset.board, start };
}

function failedView(error) {
  const isUnknown = error instanceof Unknown;
  const title = isUnknown ? "Unknown address" : "This cannot be shown";
  const why = `This report has no ${error.message}. The link may be to another report, or to a sweep that this one leaves out.`;
  const onward = [h("a", { href: "#" }, "Go to the overview"), RUNS.size > 0 && [" · ", h("a", { href: link({ view: "find" }) }, "Find episodes")]];
  return { title, content: [h("h2", {}, title), h("p", { class: "notice incomplete", role: "alert" }, isUnknown ? why : error.message), h("p", {}, onward)] };
}

/** What tells a link or a control from the others of its view, even after the view is made again. */
function keyOf(node) {
  return node?.dataset.key ?? node?.getAttribute("href");
}

function withKey(key, nth = 0) {
  return key && all("main :is(a, select)").filter((one) => keyOf(one) === key && one.offsetParent)[nth];
}

async function route() {
  const place = (latest = placeOf(location.hash));
  const left = history.state; // how this view was left, if Back has led here
  const held = keyOf(document.activeElement);
  const view = await viewOf(place).catch(failedView);
  if (place !== latest) return;

  const board = boards.find((one) => one.dataset.board === view.board) ?? boards[0];
  viewer.replaceChildren(h("div", {}, view.content));
  viewer.hidden = !view.content;
  document.title = view.title ? `${view.title} · ${reportTitle}` : reportTitle;
  document.body.classList.toggle("viewing", Boolean(view.content));
  for (const one of boards) one.hidden = one !== board || (Boolean(view.content) && !view.board && boards.length > 1);
  for (const one of all("nav a[data-part]")) {
    one.hidden = !board.querySelector(`section[data-part="${one.dataset.part}"]`);
    one.href = link({ board: board.dataset.board, part: one.dataset.part });
  }

  const isFirst = shownView === null;
  const isSameView = view.key && view.key === shownView;
  shownView = view.key ?? "";
  if (left) await view.filled;
  if (place !== latest) return;
  const again = left ? withKey(left.key, left.nth) : isSameView && withKey(held);
  if (again) again.focus({ preventScroll: true });
  if (left) scrollTo(0, left.scroll);
  if (again || left) return;
  if (view.start) view.start.scrollIntoView();
  else scrollTo(0, 0);
  if (view.start || view.content || !isFirst) {
    const heading = (view.start ?? (view.content ? viewer : board)).querySelector("h1, h2, h3");
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
  }
}

/** Notes where the reader was, for Back. A jump within the overview keeps its filters. */
function leave(event) {
  const target = event.target.closest("a[href]");
  if (!target) return;
  const key = keyOf(target);
  const nth = all("main a").filter((one) => keyOf(one) === key && one.offsetParent).indexOf(target);
  history.replaceState({ key, nth, scroll: scrollY }, "");
  if (!target.getAttribute("href").startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (viewer.hidden) overviewPlace = placeOf(location.hash);
  const next = placeOf(target.hash);
  const isSameBoard = next.board === (overviewPlace.board ?? boards[0].dataset.board);
  const address = next.board && next.part && isSameBoard ? link({ ...overviewPlace, ...next }) : target.hash;
  event.preventDefault();
  history[address === location.hash ? "replaceState" : "pushState"](null, "", address || "#");
  route();
}

history.scrollRestoration = "manual";
boards.forEach(setUpOverview);
addEventListener("click", leave);
addEventListener("hashchange", route);
route();
