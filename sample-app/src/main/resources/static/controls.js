// The load, the switches and the tour that works them.
import { $, problemOf, show } from './dom.js';

const FAULTS = {
  'outage?seconds=5': 'A short outage. sync throws and report-and-discard reports; retry and store-and-forward queue, and lose nothing.',
  'outage?seconds=15': 'A long outage. Now retry runs out of time and reports its oldest messages. Only store-and-forward keeps them all.',
  'silence?seconds=10': 'The network has gone silent. A write that gets no answer may still commit, so it is reported as in doubt, never guessed.',
  'lost-reply': 'The next write will commit but lose its reply. fastbus asks the log what happened, so it is stored once and reported as stored.',
};

const TOUR = [
  [4, () => startLoad(44, 'The same load goes through all four modes. While the database is healthy, they all store it.')],
  [5, () => breakDatabase('outage?seconds=5')],
  [6, () => tell('The database is back, and the queues are stored in a burst, in order. Receivers get a gap for what was discarded.')],
  [15, () => breakDatabase('outage?seconds=15')],
  [10, () => tell('Back again. Every message is accounted for: it was stored, or its sender was told. Now try the switches yourself.')],
];

let loading = false;
let tour = null;

export const tell = (text, tone) => show($('#story'), text, tone);

export function showState(stats) {
  if (!stats) {
    show($('#link'), 'The sample is not answering', 'error');
    return;
  }
  const { fault, loadMillisLeft } = stats;
  const seconds = (millis) => Math.max(1, Math.ceil(millis / 1000));
  loading = loadMillisLeft > 0;
  $('#load').textContent = loading ? `Stop (${seconds(loadMillisLeft)} s)` : 'Run for 60 s';
  $('#rate').disabled = loading;
  $('#retry-seconds').textContent = stats.retrySeconds;
  $('#switches').hidden = $('#tour-group').hidden = $('#invitation').hidden = !fault;
  $('#restore').disabled = fault?.name === 'none';
  if (!fault) {
    show($('#link'), 'Your own database: no switches');
  } else if (fault.name === 'none') {
    show($('#link'), 'PostgreSQL is reachable', 'stored');
  } else if (fault.name === 'lost-reply') {
    show($('#link'), 'The next reply will be lost', 'rejected');
  } else {
    show($('#link'), `${fault.name === 'outage' ? 'Outage' : 'Silence'}: ${seconds(fault.millisLeft)} s left`, 'error');
  }
}

async function call(method, path) {
  const response = await fetch(`api/${path}`, { method });
  if (!response.ok) {
    throw new Error(await problemOf(response));
  }
}

async function startLoad(seconds, story) {
  await call('DELETE', 'load');
  await call('POST', `load?rate=${$('#rate').value}&seconds=${seconds}`);
  tell(story);
}

async function breakDatabase(fault) {
  await call('POST', `faults/${fault}`);
  tell(FAULTS[fault] + (loading || tour ? '' : ' Run a load or send a message to see it.'));
}

async function playTour() {
  const mine = tour = {};
  $('#tour').textContent = 'Stop the tour';
  await call('DELETE', 'faults');
  for (const [seconds, step] of TOUR) {
    if (tour !== mine) {
      return;
    }
    await step();
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  }
  if (tour === mine) {
    leaveTour();
  }
}

function leaveTour() {
  tour = null;
  $('#tour').textContent = 'Play the 40-second tour';
}

async function stop(story, ...paths) {
  await Promise.all(paths.map((path) => call('DELETE', path)));
  tell(story);
}

/** Any control takes over from the tour. */
function onClick(button, action) {
  button.addEventListener('click', () => {
    const wasTouring = tour !== null;
    leaveTour();
    action(wasTouring).catch((error) => {
      leaveTour();
      tell(error.message, 'error');
    });
  });
}

onClick($('#tour'), (wasTouring) => wasTouring ? stop('The tour has stopped.', 'load', 'faults') : playTour());
onClick($('#load'), () => loading
  ? stop('The load has stopped.', 'load')
  : startLoad(60, 'The same load goes through all four modes.'));
onClick($('#restore'), () => stop('The database is back.', 'faults'));
for (const button of document.querySelectorAll('[data-fault]')) {
  onClick(button, () => breakDatabase(button.dataset.fault));
}
