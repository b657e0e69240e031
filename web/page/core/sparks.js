// Flying coins. They are decoration only, so reduced motion leaves them out.

import { reducedMotion } from "./dom.js";

const MAX_COINS = 70;
const layer = /** @type {HTMLElement} */ (document.getElementById("sparks"));

/**
 * Throws coins from an element. They rise, spin and fall.
 * @param {string} selector
 * @param {number} coins
 * @param {number} [drift] -1 throws them left, 1 right
 */
export function tossCoins(selector, coins, drift = 0) {
  const box = document.querySelector(selector)?.getBoundingClientRect();
  if (!box || reducedMotion.matches) return;
  for (let left = Math.min(coins, MAX_COINS - layer.childElementCount); left > 0; left--) {
    const coin = layer.appendChild(document.createElement("i"));
    const across = (Math.random() * 2 - 1 + drift) * box.width * 0.9;
    const up = (0.9 + Math.random() * 1.5) * box.width;
    const [size, spin] = [0.6 + Math.random() * 0.7, 500 + Math.random() * 700];
    const frames = Array.from({ length: 13 }, (_, frame) => {
      const time = frame / 12;
      const x = box.left + box.width / 2 + across * time;
      const y = box.top + box.height / 4 - up * time + box.width * 2.4 * time * time;
      return {
        transform: `translate(${x}px, ${y}px) scale(${size}) rotate3d(1, 2, 1, ${spin * time}deg)`,
        opacity: Math.min(1, 4 - 4 * time),
      };
    });
    coin.animate(frames, { duration: 1200 + Math.random() * 700 }).onfinish = () => coin.remove();
  }
}
