// The start of an exported page, which has one game in it and no engine.

import { act, h, mount, redraw } from "../core/dom.js";
import { frame } from "../core/frame.js";
import { code, isBroken, lanes, narration, store } from "./picture.js";
import { t } from "../core/words.js";

/** @type {{title: string, game: import("./types.js").Game}} */
const { title, game } = JSON.parse(document.getElementById("recording")?.textContent ?? "");
const last = game.scenes.length - 1;
let at = 0;

/** @param {number} moves */
const seek = (moves) => (at = Math.max(0, Math.min(last, at + moves)));

/** @type {import("../core/types.js").View} */
const view = {
  name: "play",
  alarm: () => isBroken(game.scenes.slice(0, at + 1)),
  draw() {
    const scenes = game.scenes.slice(0, at + 1);
    return h("main.game", {},
      h("header", {}, h("span"), h("h1.foil", {}, title), h("p.score", {}, `${at} / ${last}`)),
      narration(scenes, t("This is the shortest schedule that breaks it, on simulated stores.", "这是在模拟存储上攻破它的最短调度。")),
      lanes(scenes), store(scenes[at]), code(game.listing, scenes[at]),
      h("section.toolbar", {},
        h("button.undo.plain", { onclick: act(() => seek(-1)) }, t("‹ Back", "‹ 上一步")),
        h("button.redo.gold", { onclick: act(() => seek(1)) }, t("Next ›", "下一步 ›"))));
  },
};

addEventListener("keydown", (event) => {
  seek({ ArrowLeft: -1, PageUp: -1, ArrowRight: 1, PageDown: 1, Home: -last, End: last }[event.key] ?? 0);
  redraw();
});
mount(/** @type {Element} */ (document.getElementById("app")), () => frame(view, [], "#"));
