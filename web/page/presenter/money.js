// Paid against total, as every presenter's view shows it.

import { h } from "../core/dom.js";
import { digits, t, yuan } from "../core/words.js";

/** @typedef {{paid_cents: number, total_cents: number}} Books */

/** @param {Books | undefined} books */
export const overpaid = (books) => !!books && books.paid_cents > books.total_cents;

/**
 * The figures, over a bar that runs past the fund's mark in stripes.
 * @param {Books} books
 */
export function meter(books) {
  const { paid_cents: paid, total_cents: total } = books;
  const scale = Math.max(paid, total);
  return h(".meter", { class: overpaid(books) && "over", vars: { length: Math.max(6, digits(scale).length) } },
    h("p.figures", {},
      h("span.paid", {}, h("small", {}, t("Paid out", "已发出")), h("b", {}, yuan(paid))),
      h("span.total", {}, h("small", {}, t("The fund", "红包总额")), h("b", {}, yuan(total)))),
    h(".bar", { vars: { paid: Math.min(paid, total) / scale, fund: total / scale } }, h("i.within"), h("i.beyond")));
}

/**
 * A seal, stamped once the books can be judged.
 * @param {"good" | "bad" | "unsure"} tone
 * @param {string} word
 * @param {string} [detail]
 */
export const seal = (tone, word, detail) => h("p.seal", { key: tone, class: tone, role: "status" }, h("b", {}, word), detail && h("span", {}, detail));

/**
 * The seal for an envelope's books, or nothing while they could still go either way.
 * @param {Books} books
 * @param {boolean} finished
 */
export function booksSeal(books, finished) {
  if (overpaid(books)) return seal("bad", t("Overpaid", "超发"), `+${yuan(books.paid_cents - books.total_cents)}`);
  return finished && books.paid_cents === books.total_cents && seal("good", t("Exact", "分毫不差"), t("to the cent", "一分不多，一分不少"));
}
