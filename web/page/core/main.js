// The frame around the views. A guest's phone loads the Room and nothing more.

import { token } from "./api.js";
import { act, h, mount, redraw } from "./dom.js";
import { board, follow, link } from "./live.js";
import { room } from "../room/room.js";
import { switchLanguage, t } from "./words.js";

/** @type {import("./types.js").View[]} */
const views = [{ name: "room", title: () => t("Room", "抢红包"), draw: room }];

function current() {
  const name = location.hash.slice(1).split("/")[0];
  return views.find((view) => view.name === name) ?? views[0];
}

function page() {
  const view = current();
  document.documentElement.lang = t("en", "zh-Hans");
  document.documentElement.dataset.view = view.name;
  document.documentElement.classList.toggle("alarm", view.alarm?.() ?? false);
  document.documentElement.dataset.link = link.state;
  return [
    h("header.top", {},
      h("a.brand", { href: token ? "#opening" : "#room" }, h("b.foil", {}, "红包"), h("span", {}, "hongbao")),
      views.length > 1 && h("nav", {}, views.map(({ name, title }) => title
        && h("a", { href: `#${name}`, "aria-current": name === view.name && "page" }, title()))),
      h("button.language", { onclick: act(switchLanguage), lang: t("zh-Hans", "en") }, t("中文", "English"))),
    troubleBanner(),
    view.draw(),
  ];
}

function troubleBanner() {
  if (link.state === "offline") return h("p.trouble", { role: "status" }, t("Offline. Reconnecting…", "连接断开，正在重连……"));
  return !board.room.ready && h("p.trouble", { role: "status" }, t("Waiting for a replica…", "正在等待副本上线……"));
}

function route() {
  // The presenter's link, opened in a tab that shows the page already, only changes the fragment.
  if (location.hash.startsWith("#token=")) return location.reload();
  const view = current();
  follow(view.name);
  view.enter?.();
  redraw();
}

async function start() {
  if (token) views.push(...await (await import("../presenter/presenter.js")).load());
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => current().key?.(event));
  route();
  mount(/** @type {Element} */ (document.getElementById("app")), page);
}

start();
