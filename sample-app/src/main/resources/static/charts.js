// Draws the samples of /api/stats. All four modes share their scales, so they can be compared.
import { breaksModes } from './controls.js';

export const WINDOW = 45_000;

const OUTCOMES = ['stored', 'discarded', 'indoubt', 'rejected'];
const AXIS = 32;
const TOP = 8;
const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });

export function drawMode(card, samples) {
  if (samples.length === 0) {
    return;
  }
  const modes = Object.keys(samples[0].modes);
  const mode = card.dataset.mode;

  // A backlog is stored in one burst, which would flatten everything else. Such a bar is cut off and labelled.
  const usual = median(modes.flatMap((each) => rates(samples, each).map((bar) => bar.accepted)).filter(Boolean));
  drawOutcomes(plot(card.querySelector('.outcomes'), samples, roundUp(usual * 1.6)), rates(samples, mode));

  const deepest = Math.max(...samples.flatMap((sample) => modes.map((each) => sample.modes[each].pending)));
  drawDepth(plot(card.querySelector('.depth'), samples, roundUp(Math.max(deepest, usual))), samples, mode);
}

/** Turns counters into a bar for each whole second. A counter that fell means that the application restarted. */
function rates(samples, mode) {
  const bars = [];
  const end = samples.at(-1).time;
  for (let from = Math.ceil(samples[0].time / 1000) * 1000; from + 1000 <= end; from += 1000) {
    const bar = { from, to: from + 1000 };
    for (const name of ['accepted', ...OUTCOMES]) {
      bar[name] = Math.max(0, valueAt(samples, mode, name, bar.to) - valueAt(samples, mode, name, from));
    }
    bars.push(bar);
  }
  return bars;
}

function valueAt(samples, mode, name, time) {
  const next = Math.max(1, samples.findIndex((sample) => sample.time >= time));
  const [before, after] = [samples[next - 1], samples[next]];
  const [low, high] = [before.modes[mode][name], after.modes[mode][name]];
  return low + (high - low) * (time - before.time) / (after.time - before.time);
}

function drawOutcomes({ pen, x, y, max, color }, bars) {
  let labelled = -Infinity;
  for (const bar of bars) {
    let total = 0;
    for (const name of OUTCOMES.filter((each) => bar[each] > 0)) {
      const bottom = y(Math.min(total, max));
      total += bar[name];
      const height = Math.max(2, bottom - y(Math.min(total, max)));
      pen.fillStyle = color(name);
      pen.fillRect(x(bar.from), bottom - height, x(bar.to) - x(bar.from) - 1, height);
    }
    if (total > max && x(bar.from) > labelled + 40) {
      labelled = x(bar.from);
      pen.fillStyle = color('text');
      pen.fillText('burst', labelled - 2, TOP + 9);
    }
  }
}

function drawDepth({ pen, x, y, color }, samples, mode) {
  pen.beginPath();
  samples.forEach((sample) => pen.lineTo(x(sample.time), y(sample.modes[mode].pending)));
  pen.strokeStyle = color('pending');
  pen.lineWidth = 3;
  pen.stroke();
  pen.lineTo(x(samples.at(-1).time), y(0));
  pen.lineTo(x(samples[0].time), y(0));
  pen.fillStyle = color('pending-area');
  pen.fill();
}

/** Clears a canvas, draws its axis and the faults, and returns the means to draw on it. */
function plot(canvas, samples, max) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);

  const style = getComputedStyle(canvas);
  const color = (name) => style.getPropertyValue(`--${name}`);
  const x = (time) => width - (samples.at(-1).time - time) / WINDOW * (width - AXIS);
  const y = (value) => TOP + (1 - value / max) * (height - TOP - 6);

  pen.fillStyle = color('broken');
  samples.forEach((sample, i) => {
    if (breaksModes(sample.fault) && samples[i + 1]) {
      const from = Math.max(AXIS, Math.floor(x(sample.time)));
      pen.fillRect(from, TOP, Math.max(0, Math.ceil(x(samples[i + 1].time)) - from), y(0) - TOP);
    }
  });

  pen.font = `11px ${style.fontFamily}`;
  pen.textAlign = 'right';
  pen.textBaseline = 'middle';
  for (const value of [0, max / 2, max]) {
    pen.fillStyle = color('line');
    pen.fillRect(AXIS, Math.round(y(value)), width, 1);
    pen.fillStyle = color('muted');
    pen.fillText(compact.format(value), AXIS - 5, y(value));
  }

  pen.beginPath();
  pen.rect(AXIS, 0, width, height);
  pen.clip();
  return { pen, x, y, max, color };
}

function median(values) {
  return values.sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? 0;
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return unit * [1, 2, 4, 10].find((step) => step * unit >= value);
}
