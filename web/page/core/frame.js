// What stands around every view: the name, the menu and the language.

import { act, h } from "./dom.js";
import { switchLanguage, t } from "./words.js";

/**
 * @param {import("./types.js").View} view
 * @param {import("./types.js").View[]} views
 * @param {string} home where the name leads
 */
export function frame(view, views, home) {
  document.documentElement.lang = t("en", "zh-Hans");
  document.documentElement.dataset.view = view.name;
  document.documentElement.classList.toggle("alarm", view.alarm?.() ?? false);
  return [
    h("header.top", {},
      h("a.brand", { href: home }, h("b.foil", {}, "红包"), h("span", {}, "hongbao")),
      views.length > 1 && h("nav", {}, views.map(({ name, title }) => title
        && h("a", { href: `#${name}`, "aria-current": name === view.name && "page" }, title()))),
      h("button.language", { onclick: act(switchLanguage), lang: t("zh-Hans", "en") }, t("中文", "English"))),
    view.draw(),
  ];
}
