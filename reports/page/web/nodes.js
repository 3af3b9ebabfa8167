// What the views share: nodes, links and marks.

const SIGNS = { pass: "✓", fail: "✗", failed: "!", unscored: "?", pending: "·" };
const OUTCOMES = {
  pass: "Passed",
  fail: "Did not pass",
  failed: "Failed to finish: no score",
  unscored: "Not scored",
  pending: "Not run yet",
};
const NONE = "-"; // in a filter, as a tool or an argument: the failure has none

/** The address names something that this report does not hold. */
class Unknown extends Error {}

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** A node. Strings among its children are always text. */
function h(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value || value === 0) node.setAttribute(name, value);
  }
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  for (const child of shown) node.append(child instanceof Node ? child : visible(String(child)));
  return node;
}

/** Control characters are spelt out, so that none can hide or reorder text. */
function visible(text) {
  const controls = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return text.replace(controls, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function link(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

function placeOf(address) {
  return Object.fromEntries(new URLSearchParams(address.slice(1)));
}

/** Notes a filter in the address, without a step for Back to undo. */
function keep(place) {
  history.replaceState(null, "", link(place));
}

function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

function words(name) {
  return name.replaceAll("_", " ");
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function isScored({ outcome }) {
  return outcome === "pass" || outcome === "fail";
}

function failureTitle({ mode, tool, argument }) {
  const place = [tool, argument].filter((one) => one && one !== NONE).join(".");
  return (DATA.modes[mode] ?? mode) + (place && `: ${place}`);
}

function trialLinks(trials = [], addressOf, current, side = "") {
  return h("span", { class: "trials" }, trials.map((one) => {
    const title = `Trial ${one.trial}: ${OUTCOMES[one.outcome]}`;
    return h("a", {
      class: `trial ${one.outcome}`,
      href: addressOf(one),
      title,
      "aria-label": title,
      "aria-current": one.id === current && "true",
      "data-key": `${side} ${one.id}`,
    }, SIGNS[one.outcome]);
  }));
}

/** Why some episodes are worth a look, each reason once. */
function episodeBadges(episodes) {
  const each = (titles, colour) => [...new Set(episodes.flatMap(titles))].filter(Boolean)
    .map((title) => h("span", { class: `badge ${colour}` }, title));
  return [
    each((one) => (one.mode ? failureTitle(one) : one.fault && words(one.fault)), "red"),
    each((one) => one.warnings?.map((code) => `warning: ${words(code)}`), "amber"),
    each((one) => one.drifted && "left its language", "amber"),
    each((one) => one.critical?.map((role) => `review: critical ${role} error`), "violet"),
  ];
}

function taskBadges(run, task) {
  return [
    (run.flagged.get(task) ?? []).map((check) =>
      h("span", { class: "badge amber", title: DATA.checks[check] }, `audit: ${words(check)}`)),
    run.idle.includes(task) && h("span", { class: "badge" }, "doing nothing passes"),
  ];
}

function breadcrumbs(run, ...more) {
  const back = h("a", { href: link({ board: run.board[0], part: "cells" }) }, "All cells");
  return h("p", { class: "crumbs" }, back, more.filter(Boolean).map((one) => [" / ", one]));
}
