// Sending by hand, and the stream of what arrives.
import { $, number, pause, problemOf, show } from './dom.js';

const MAX_ROWS = 100;
const MAX_TEXT = 500;
const GAPS = {
  'discarded-by-sender': 'A sender lost messages here, or may have.',
  'expired': 'Retention removed messages before this browser read them.',
  'log-reset': 'The log is not the one this browser was reading.',
  'not-connected': 'The database was away when this browser first connected.',
};

// A browser has six connections for all its tabs, so only the tab last used keeps a stream.
const tabs = new BroadcastChannel('stream');

let source = null;
let watched;
let lastEventId;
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

/** Follows a message until it has an outcome, however long it is queued. */
async function send(channel, mode, text) {
  const row = addRow($('#answers'));
  const report = (tone, state, detail) => fill(row, tone, state, `${channel}, ${mode}`, `“${text.slice(0, 80)}” ${detail}`);
  report('pending', 'sending', '');
  try {
    let response = await fetch(`api/channels/${encodeURIComponent(channel)}?mode=${mode}&wait=false`, { method: 'POST', body: text });
    for (let wait = 20; response.headers.has('Location'); wait = Math.min(2 * wait, 1000)) {
      if (wait === 160) {
        report('pending', 'queued', '');
      }
      await pause(wait);
      response = await fetch(response.headers.get('Location'));
    }
    const { outcome, sequence, reason, detail } = await response.clone().json().catch(() => ({}));
    if (outcome) {
      report(outcome, outcome.replace('-', ' '), sequence ? `as #${number(sequence)}` : reason ?? detail ?? '');
    } else {
      report('error', response.status === 404 ? 'unknown' : 'refused', await problemOf(response));
    }
  } catch {
    report('error', 'unknown', 'The sample is not answering.');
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
  watched = pattern;
  lastEventId = '';
  run = null;
  $('#feed').replaceChildren();
  connect();
}

function connect() {
  const url = `api/channels/${encodeURIComponent(watched)}/events${lastEventId && `?lastEventId=${encodeURIComponent(lastEventId)}`}`;
  source?.close();
  tabs.postMessage('mine');
  const mine = source = new EventSource(url);
  show($('#stream'), 'connecting');
  mine.onopen = () => show($('#stream'), 'live');
  for (const [type, handle] of Object.entries({ message: onMessage, gap: onGap, heartbeat: () => {} })) {
    mine.addEventListener(type, (event) => {
      lastEventId = event.lastEventId;
      handle(JSON.parse(event.data));
    });
  }
  mine.onerror = async () => {
    const closed = mine.readyState === EventSource.CLOSED;
    show($('#stream'), closed ? 'closed' : 'reconnecting');
    if (closed) {
      addEntry('error', 'closed', watched, `${await whyRefused(url)} Watch tries again.`);
    }
  };
}

tabs.onmessage = () => {
  source?.close();
  source = null;
  show($('#stream'), 'paused for another tab; click to catch up');
};
for (const type of ['focus', 'pointerdown', 'keydown']) {
  addEventListener(type, () => source ?? connect());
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
