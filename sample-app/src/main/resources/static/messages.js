// Sending by hand, and the stream of what arrives.
import { $, number, problemOf, show } from './dom.js';

const MAX_ROWS = 100;
const MAX_TEXT = 500;
const GAPS = {
  'discarded-by-sender': 'A sender lost messages here, or may have.',
  'expired': 'Retention removed messages before this browser read them.',
  'log-reset': 'The log is not the one this browser was reading.',
  'not-connected': 'The database was away when this browser first connected.',
};

let source;
// A load would scroll everything else away, so its messages are counted in one row.
let run = null;

function addRow(list) {
  const row = document.createElement('li');
  row.append(...['b', 'span', 'span'].map((tag) => document.createElement(tag)));
  row.children[1].className = 'subject';
  list.prepend(row);
  list.children[MAX_ROWS]?.remove();
  return row;
}

function fill(row, tone, ...texts) {
  row.className = tone;
  texts.forEach((text, i) => {
    row.children[i].textContent = text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text;
  });
}

async function send(channel, mode, text) {
  const row = addRow($('#answers'));
  fill(row, 'pending', 'sending', mode, text);
  try {
    const response = await fetch(`api/channels/${encodeURIComponent(channel)}?mode=${mode}`, { method: 'POST', body: text });
    const { outcome, sequence, reason, detail } = await response.clone().json().catch(() => ({}));
    if (!outcome) {
      fill(row, 'error', 'refused', mode, await problemOf(response));
    } else {
      fill(row, outcome, outcome.replace('-', ' '), mode, sequence ? `as #${number(sequence)}` : detail ?? reason ?? '');
    }
  } catch {
    fill(row, 'error', 'no answer', mode, 'The sample is not answering.');
  }
}

function showRun() {
  if (run) {
    fill(run.row, '', `#${number(run.last)}`, 'load.*', `${number(run.count)} messages of the load`);
  }
}

function addEntry(tone, ...texts) {
  showRun();
  run = null;
  fill(addRow($('#feed')), tone, ...texts);
}

function onMessage(message) {
  if (message.channel.startsWith('load.')) {
    run ??= { row: addRow($('#feed')), count: 0 };
    run.last = message.sequence;
    if (++run.count === 1) {
      showRun();
    }
  } else {
    addEntry('stored', `#${number(message.sequence)}`, message.channel, message.text ?? '(binary)');
  }
}

function onGap(gap) {
  const reason = gap.reason.toLowerCase().replaceAll('_', '-');
  addEntry('gap', 'gap', reason, GAPS[reason] ?? '');
}

function watch(pattern) {
  const url = `api/channels/${encodeURIComponent(pattern)}/events`;
  source?.close();
  run = null;
  $('#feed').replaceChildren();
  const mine = source = new EventSource(url);
  show($('#stream'), 'connecting');
  mine.onopen = () => show($('#stream'), 'live');
  mine.addEventListener('message', (event) => onMessage(JSON.parse(event.data)));
  mine.addEventListener('gap', (event) => onGap(JSON.parse(event.data)));
  mine.onerror = async () => {
    const closed = mine.readyState === EventSource.CLOSED;
    show($('#stream'), closed ? 'closed' : 'reconnecting');
    if (closed) {
      addEntry('error', 'closed', pattern, `${await whyRefused(url)} Watch tries again.`);
    }
  };
}

/** EventSource hides the body of a refusal. */
async function whyRefused(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) }).catch(() => null);
  return (response && !response.ok) ? (await problemOf(response)).replace(/\.?$/, '.') : 'The stream ended.';
}

function onSubmit(form, action) {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    action(Object.fromEntries(new FormData(form)));
  });
}

onSubmit($('#send'), ({ channel, mode, text }) => send(channel, mode, text));
onSubmit($('#watch'), ({ pattern }) => watch(pattern));
setInterval(showRun, 250);
watch($('#watch').elements.pattern.value);
