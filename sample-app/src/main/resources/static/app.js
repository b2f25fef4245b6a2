// Wires the page together. Whatever comes from the server or the user is set as text.
import { drawMode, WINDOW } from './charts.js';
import { showState } from './controls.js';
import { call, number, repeat } from './dom.js';
import './messages.js';
import { showShop } from './shop.js';

const cards = [...document.querySelectorAll('[data-mode]')];
let samples = [];

for (const card of cards) {
  card.append(document.querySelector('#mode-body').content.cloneNode(true));
}

function draw() {
  for (const card of cards) {
    drawMode(card, samples);
    for (const cell of card.querySelectorAll('[data-meter]')) {
      const value = samples.at(-1)?.modes[card.dataset.mode][cell.dataset.meter] ?? 0;
      cell.textContent = number(value);
      cell.classList.toggle('zero', value === 0);
    }
  }
}

addEventListener('resize', draw);
repeat(async () => {
  const stats = await call('GET', 'api/stats').catch(() => null);
  if (stats) {
    Object.values(stats.modes).forEach((mode) => mode.sent = mode.accepted + mode.rejected);
    samples = [...samples.filter((sample) => sample.time > stats.time - WINDOW - 1000), stats];
    draw();
  }
  showState(stats);
  showShop(stats);
});
