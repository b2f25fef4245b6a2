// The load, the switches and the tour that works them.
import { $, call, pause, show } from './dom.js';
import { story } from './story.js';

const RECOVERY = 6000;

const { tell, complain } = story($('#story'), {
  idle: 'Run a load to see the modes side by side, or send a message of your own.',
  load: 'The same load goes through all four modes. While the database is healthy, they all store it.',
  outage: 'An outage. sync throws and report-and-discard reports at once. retry and store-and-forward queue.',
  overdue: 'A long outage. retry has run out of time and reports its oldest messages. Only store-and-forward keeps them all.',
  silence: 'The network is silent. A write that gets no answer may still commit, so it is reported as in doubt, never guessed.',
  'lost-reply': 'The next write will commit but lose its reply. fastbus then asks the log what happened, and stores nothing twice.',
  back: 'The database is back. What was queued is stored in order, and receivers get a gap for what was discarded.',
});

const TOUR = [
  [4, () => startLoad(44)],
  [11, () => breakDatabase('outage?seconds=5')],
  [25, () => breakDatabase('outage?seconds=15')],
];

let loading = false;
let tour = null;
let brokenSince = null;
let lastBroken = -Infinity;

/** The modes are A's, so a fault of B's alone is none of theirs. */
export const breaksModes = (fault) => fault?.millisLeft > 0 && fault.instance !== 'B';

function chapter({ fault, time, retrySeconds }) {
  if (breaksModes(fault)) {
    brokenSince ??= time;
    lastBroken = time;
    return (fault.name === 'outage' && loading && time - brokenSince > retrySeconds * 1000) ? 'overdue' : fault.name;
  }
  brokenSince = null;
  return fault?.name === 'lost-reply' ? fault.name : time - lastBroken < RECOVERY ? 'back' : loading ? 'load' : 'idle';
}

export function showState(stats) {
  if (!stats) {
    show($('#link'), 'The sample is not answering', 'error');
    tell();
    return;
  }
  const { fault, loadMillisLeft } = stats;
  const seconds = (millis) => Math.max(1, Math.ceil(millis / 1000));
  loading = loadMillisLeft > 0;
  tell(chapter(stats));
  $('#load').textContent = loading ? `Stop (${seconds(loadMillisLeft)} s)` : 'Run for 60 s';
  $('#rate').disabled = loading;
  $('#retry-seconds').textContent = stats.retrySeconds;
  $('#switches').hidden = $('#tour-group').hidden = !fault;
  if (!fault) {
    show($('#link'), 'Your own database: no switches');
  } else if (fault.name === 'none') {
    show($('#link'), 'The store is reachable', 'stored');
  } else if (fault.name === 'lost-reply') {
    show($('#link'), 'The next reply will be lost', 'rejected');
  } else {
    const what = fault.instance ? `${fault.instance} is cut off` : fault.name === 'outage' ? 'Outage' : 'Silence';
    show($('#link'), `${what}: ${seconds(fault.millisLeft)} s left`, 'error');
  }
}

const breakDatabase = (fault) => call('POST', `api/faults/${fault}`);
const stop = (...paths) => Promise.all(paths.map((path) => call('DELETE', `api/${path}`)));

async function startLoad(seconds) {
  await stop('load');
  await call('POST', `api/load?rate=${$('#rate').value}&seconds=${seconds}`);
}

async function playTour() {
  const mine = tour = {};
  $('#tour').textContent = 'Stop the tour';
  await stop('faults');
  for (const [seconds, step] of TOUR) {
    if (tour !== mine) {
      return;
    }
    await step();
    await pause(seconds * 1000);
  }
  if (tour === mine) {
    leaveTour();
  }
}

function leaveTour() {
  tour = null;
  $('#tour').textContent = 'Play the 40-second tour';
}

/** Any control takes over from the tour. */
function onClick(button, action) {
  button.addEventListener('click', () => {
    const wasTouring = tour !== null;
    leaveTour();
    action(wasTouring).catch((error) => {
      leaveTour();
      complain(error);
    });
  });
}

onClick($('#tour'), (wasTouring) => wasTouring ? stop('load', 'faults') : playTour());
onClick($('#load'), () => loading ? stop('load') : startLoad(60));
onClick($('#restore'), () => stop('faults'));
for (const button of document.querySelectorAll('[data-fault]')) {
  onClick(button, () => breakDatabase(button.dataset.fault));
}
