// The two instances: a cached price, shared work and dead letters.
import { $, call, repeat, show } from './dom.js';
import { story } from './story.js';

const CUSTOMERS = ['Ada', 'Cleo', 'Dan', 'Eva'];
const ROUTES = { A: 'api/shop', B: 'b/api/shop' };

const { tell, complain } = story($('#shop-story'), {
  well: 'Raise the price on one, and the other drops its cached copy. Place orders, and they share the work.',
  switches: 'Raise the price on one, and the other drops its cached copy. Place orders, and they share the work. Then cut one off and do it again.',
  one: 'Raise the price on the other. The one that is cut off stops trusting its cache within 5 s, and its customers move over after 5 s.',
  both: 'Neither reaches the database, so within 5 s neither trusts its cache. Orders and dead letters are as last seen.',
  alone: 'Only instance A was started.',
});

let stats = null;
let shown = '';

const isCutOff = (name) => stats?.fault?.millisLeft > 0 && (stats.fault.instance ?? name) === name;
const isRunning = (name) => stats !== null && (name === 'A' || stats.secondInstance);
const connected = () => Object.keys(ROUTES).filter((name) => isRunning(name) && !isCutOff(name));
const shop = (method, path) => call(method, `${ROUTES[connected()[0] ?? 'A']}/${path}`);
const onClick = (button, action) => button.addEventListener('click', () => action().catch(complain));

export function showShop(latest) {
  stats = latest;
  for (const card of document.querySelectorAll('.instance')) {
    const name = card.dataset.instance;
    const [text, tone] = !isRunning(name) ? ['not running']
      : isCutOff(name) ? [`cut off, ${Math.ceil(stats.fault.millisLeft / 1000)} s`, 'error'] : ['running', 'stored'];
    show(card.querySelector('.pill'), text, tone);
    show(card.querySelector('.cut'), isCutOff(name) ? 'Reconnect' : 'Cut it off');
    card.querySelector('.cut').hidden = !stats?.fault;
  }
  tell(stats && (!stats.secondInstance ? 'alone' : ['both', 'one', stats.fault ? 'switches' : 'well'][connected().length]));
}

async function showPrice(card, name) {
  try {
    const { euros, loadedAt } = await call('GET', `${ROUTES[name]}/price`);
    show(card.querySelector('.price'), `€${euros}`);
    show(card.querySelector('.source'), `Last read from the database at ${new Date(loadedAt).toLocaleTimeString()}.`);
  } catch {
    show(card.querySelector('.price'), '?');
    show(card.querySelector('.source'), isCutOff(name) ? 'Its copy may be old, so it refuses to serve it.' : 'It gave no price.');
  }
}

function chip({ id, shippedBy, shipments }) {
  const element = document.createElement('span');
  element.textContent = shippedBy ? `${id} ${shippedBy}${shipments > 1 ? ` ×${shipments}` : ''}` : `${id} …`;
  element.title = shippedBy ? `Order ${id}, shipped by ${shippedBy}` : `Order ${id}, not shipped yet`;
  if (shippedBy) {
    element.dataset.instance = shippedBy;
  }
  return element;
}

function showOrders(orders) {
  $('#orders').replaceChildren(...CUSTOMERS.map((customer) => {
    const [row, name, chips] = ['div', 'dt', 'dd'].map((tag) => document.createElement(tag));
    name.textContent = customer;
    chips.append(...orders.filter((order) => order.customer === customer).map(chip));
    row.append(name, chips);
    return row;
  }));
}

/** Rows stay in place, so that a button keeps the keyboard's focus. */
function showLetters(letters) {
  const rows = new Map([...$('#letters').children].map((row) => [row.dataset.sequence, row]));
  for (const letter of letters) {
    const row = rows.get(String(letter.sequence)) ?? addLetter(letter);
    rows.delete(String(letter.sequence));
    show(row.firstChild, `${letter.error.split('\n')[0].replace(/^\S+: /, '')} (${letter.attempts} attempts)`);
  }
  for (const row of rows.values()) {
    if (row.contains(document.activeElement)) {
      $('#bad-order').focus();
    }
    row.remove();
  }
}

function addLetter({ sequence, payload }) {
  const row = $('#letter').content.firstElementChild.cloneNode(true);
  const retry = () => shop('POST', `dead-letters/${sequence}/retry`);
  row.dataset.sequence = sequence;
  onClick(row.querySelector('.retry'), retry);
  onClick(row.querySelector('.mend'), () => shop('POST', `orders/${Number(JSON.parse(payload).id)}?address=Home`).then(retry));
  return $('#letters').appendChild(row);
}

async function showWork() {
  try {
    const orders = await shop('GET', 'orders');
    if (shown !== JSON.stringify(orders)) {
      shown = JSON.stringify(orders);
      showOrders(orders);
    }
    showLetters(await shop('GET', 'dead-letters'));
    document.body.classList.remove('stale');
  } catch {
    document.body.classList.add('stale');
  }
}

// In an outage these calls are slow, and a browser has only six connections for all its tabs.
const poll = (step) => repeat(() => document.hidden || step());

for (const card of document.querySelectorAll('.instance')) {
  const name = card.dataset.instance;
  card.append($('#instance-body').content.cloneNode(true));
  card.querySelector('h3').textContent = `Instance ${name}`;
  onClick(card.querySelector('.raise'), () => call('POST', `${ROUTES[name]}/price/raise`));
  onClick(card.querySelector('.cut'), () => isCutOff(name)
    ? call('DELETE', 'api/faults')
    : call('POST', `api/faults/outage?seconds=60&instance=${name}`));
  poll(() => showPrice(card, name));
}
onClick($('#order'), async () => {
  for (const customer of CUSTOMERS) {
    await shop('POST', `orders?customer=${customer}&address=Home`);
  }
});
onClick($('#bad-order'), () => shop('POST', `orders?customer=${CUSTOMERS[0]}`));
showOrders([]);
poll(showWork);
