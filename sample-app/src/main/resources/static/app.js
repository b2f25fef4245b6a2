// Wires the page together. Whatever comes from the server or the user is set as text.
import { drawMode, WINDOW } from './charts.js';
import { showState, tell } from './controls.js';
import { number } from './dom.js';
import './messages.js';

const POLL = 500;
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

async function poll() {
  try {
    const response = await fetch('api/stats', { signal: AbortSignal.timeout(5000) });
    if (!response.ok) {
      throw new Error(`HTTP ${response.status}`);
    }
    const stats = await response.json();
    samples = [...samples.filter((sample) => sample.time > stats.time - WINDOW - 2 * POLL), stats];
    showState(stats);
    draw();
  } catch {
    showState(null);
  }
  setTimeout(poll, POLL);
}

tell('Run a load to see the four modes side by side, or send a message of your own.');
addEventListener('resize', draw);
poll();
