// The matrix: each lock against each fault, filled in as it is measured.

import { call } from "../core/api.js";
import { attempt, problemOf, strategies } from "./controls.js";
import { act, h } from "../core/dom.js";
import { board } from "../core/live.js";
import { overpaid } from "./money.js";
import { moneyOf, progressOf, toneOf } from "./timeline.js";
import { say, t, yuan } from "../core/words.js";

/** @type {{busy?: boolean, problem?: string}} */
const status = {};
let picked = { strategy: "", column: "" };

const columns = () => Object.entries({
  rush: t("A rush", "一拥而上"),
  crash: t("The holder crashes", "持锁者崩溃"),
  freeze: t("It freezes", "持锁者冻结"),
  hang: t("Its work hangs", "持锁者挂起"),
});

/** @param {{strategy: string, column: string}} key */
const cellAt = ({ strategy, column }) =>
  board.matrix?.cells?.find((cell) => cell.strategy === strategy && cell.column === column);

export function matrix() {
  const rows = strategies().filter(({ exercise }) => !exercise);
  const { running = false, cells = null, error = "" } = board.matrix ?? {};
  return h("section.matrix", {},
    h(".grid.panel", {}, h("table", {},
      h("thead", {}, h("tr", {},
        h("th.label", {}, t("Lock", "锁")),
        columns().map(([, text]) => h("th.label", {}, text)))),
      h("tbody", {}, rows.map(({ name, summary }) => h("tr", { key: name },
        h("th", { title: say(summary) }, h("code", {}, name)),
        columns().map(([column]) => h("td", {}, cellView({ strategy: name, column }, running)))))))),
    h("footer", {},
      h("p.detail", {}, detail()),
      problemOf({ problem: status.problem || error }),
      h("button.gold.measure",
        { disabled: running, onclick: attempt(status, () => call("POST", "gateway/matrix", {})) },
        running
          ? `${t("Measuring", "正在测量")} ${cells?.length ?? 0} / ${rows.length * columns().length}`
          : cells ? t("Measure again", "重新测量") : t("Measure them all", "开始测量"))));
}

/** @param {typeof picked} key @param {boolean} running */
function cellView(key, running) {
  const cell = cellAt(key);
  if (!cell) return h("span.square.blank", { class: running && "recording" }, "·");
  const props = { onclick: act(() => (picked = key)), "aria-pressed": String(cell === cellAt(picked)) };
  if (cell.skipped) return h("button.square.skipped", props, t("not measured", "未测量"));
  const { worst, broken } = cell;
  const unsafe = broken.some((rule) => rule !== "progress");
  return h("button.square.tag", { ...props, class: `${unsafe ? "bad" : toneOf(worst)} ${worst.progress}` },
    h("b", {}, unsafe && worst.money === "exact" ? t("Unsafe", "不安全") : moneyOf(worst)),
    h("span", {}, overpaid(worst) ? `+${yuan(worst.paid_cents - worst.total_cents)}` : progressOf(worst)));
}

function detail() {
  const cell = cellAt(picked);
  if (!cell) {
    return t(
      "The judge tries every schedule for each cell, and the replicas play the worst. Press one to read it.",
      "裁判为每一格尝试所有调度，最差的由副本重演。点一格看详情。");
  }
  return [
    h("code", {}, cell.strategy), " ",
    cell.skipped ?? `${say(cell.worst.script)}${t(". ", "。")}${say(cell.worst.summary)}`,
    !cell.skipped && !cell.confirmed && t(" The replicas did not confirm the judge's finding.", "副本没有重现裁判的发现。"),
    cell.strategy !== "batched" && h("a.link.replay", { href: `#play/${cell.strategy}/moves=${cell.schedule ?? ""}` },
      cell.schedule ? t("See the moves", "看经过") : t("Try it yourself", "自己试试")),
  ];
}
