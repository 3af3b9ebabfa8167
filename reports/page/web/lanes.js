// A duplex call as two lanes, with its tool calls. With audio, a click plays from that moment.

const SECONDS_A_LINE = 30;
const SOUNDS = { backchannel: "murmur", vocal_tic: "cough", non_directed_phrase: "aside" };

function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

function lanes({ call }) {
  if (!call) return null;
  const player = call.audio && h("audio", { src: call.audio, controls: "controls", preload: "none", "aria-label": "The call" });
  const caption = h("p", { class: "caption muted", "aria-live": "polite" }, "Choose a bar to read it.");
  const share = (seconds) => `${(100 * seconds) / SECONDS_A_LINE}%`;
  const bar = ([side, start, end, kind, text], from) => {
    const [left, right] = [Math.max(start, from), Math.min(end, from + SECONDS_A_LINE)];
    const title = `${clock(start)} ${SPEAKERS[side]}${kind ? ` (${SOUNDS[kind] ?? kind})` : ""}: ${text}`;
    const choose = () => {
      caption.replaceChildren(visible(title));
      if (player) Object.assign(player, { currentTime: start }).play();
    };
    return left < right && h("button", {
      class: `bar ${side} ${kind === "tool" ? "tool" : kind && "aside"}`, title: visible(title), "aria-label": visible(title), click: choose,
      style: `left: ${share(left - from)}; width: ${share(right - left)}`,
    }, !kind && left === start && text);
  };
  const starts = Array.from({ length: Math.ceil(call.seconds / SECONDS_A_LINE) }, (_, at) => at * SECONDS_A_LINE);
  return h("details", { class: "lanes", open: "open" },
    h("summary", {}, `The call, ${clock(call.seconds)}`, call.late > 0 && `, with ${counted(call.late, "late tick")}`),
    starts.map((from) => h("div", { class: "line" }, h("small", {}, clock(from)),
      ["user", "assistant"].map((side) => [h("small", { class: "speaker" }, SPEAKERS[side]),
        h("div", { class: "lane" }, call.spans.filter(([own]) => own === side).map((span) => bar(span, from)))]))),
    h("p", { class: "note" }, h("span", { class: "bar key tool" }), " tool call ", h("span", { class: "bar key aside" }), " murmur, cough or aside"),
    caption, player);
}
