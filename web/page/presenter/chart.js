// A small line chart of a run over time.

import { h } from "../core/dom.js";
import { t } from "../core/words.js";

const MIN_SECONDS = 10;

/**
 * The smallest round number that is at least `value`.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return ([1, 1.5, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

/**
 * The first line is filled, and any other dashed.
 * @param {string} title
 * @param {string[]} figures a headline for each line
 * @param {import("../core/types.js").Run | undefined} run
 * @param {(number | undefined)[][]} lines each has a value for each sample, or a gap
 * @param {(value: number) => string} format
 */
export function chart(title, figures, run, lines, format) {
  const samples = run?.samples ?? [];
  const end = samples[samples.length - 1]?.seconds ?? 0;
  const seconds = run?.running === false && end > 0 ? end : Math.max(MIN_SECONDS, end);
  const top = roundUp(Math.max(1, ...lines.flat().map((value) => value ?? 0)));
  const x = (/** @type {number} */ at) => 100 * Math.min(1, at / seconds);
  const points = lines.map((line) => line.flatMap((value, i) => {
    const y = 100 - 100 * (value ?? 0) / top;
    return value === undefined ? [] : [...(i === 0 ? [[0, y]] : []), [x(samples[i].seconds), y]];
  }));
  const area = [[points[0][0]?.[0] ?? 0, 100], ...points[0], [points[0][points[0].length - 1]?.[0] ?? 0, 100]];
  return h("section.chart.panel", { key: title },
    h("header", {}, h("h2.label", {}, title), h("p", {}, figures.map((figure) => h("b", {}, figure)))),
    h(".plot", {},
      h("svg",
        {
          viewBox: "0 0 100 100", preserveAspectRatio: "none",
          role: "img", "aria-label": `${title}: ${figures.join(", ")}`,
        },
        h("polygon", { points: area.join(" ") }),
        points.map((line) => h("polyline", { points: line.join(" ") }))),
      run?.faults.map((fault) => h("span.strike", { vars: { at: x(fault.seconds) } }, h("b", {}, fault.replica))),
      run && h("small.top-value", {}, format(top)),
      run && h("small.span", {}, `${+seconds.toFixed(1)} ${t("s", "秒")}`)));
}
