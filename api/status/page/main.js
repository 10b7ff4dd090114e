// Keeps the page up to date, and answers its forms.

import { showFilters } from './filters.js';
import { showNode, showState } from './node.js';
import { badge, byId } from './parts.js';

const refreshMillis = 3000, timeoutMillis = 10000, tokenKey = 'bloomery-token';
let page = 0, timer, latest = 0;

// call returns the reply's JSON, or throws an Error with the HTTP status, if there is one.
async function call(path, body) {
  const token = sessionStorage.getItem(tokenKey), headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body) headers['Content-Type'] = 'application/json';
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body), signal: AbortSignal.timeout(timeoutMillis),
  });
  if (response.ok) return response.json();
  const text = await response.text(), isJSON = response.headers.get('Content-Type')?.includes('json');
  throw Object.assign(new Error(isJSON ? JSON.parse(text).message : text.trim()), { status: response.status });
}

function showView(view) {
  byId('login').hidden = view !== 'login';
  byId('main').hidden = view !== 'main';
  byId('forget').hidden = !sessionStorage.getItem(tokenKey);
}

function askForToken(refusal) {
  byId('refusal').textContent = refusal.includes('needs a token') ? '' : `Refused: ${refusal}`;
  sessionStorage.removeItem(tokenKey);
  byId('notices').replaceChildren();
  byId('state').hidden = true;
  showView('login');
  byId('token').focus();
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const report = await call(`status/data?${new URLSearchParams({ search: byId('search').value.trim(), page })}`).catch(error => error);
  if (turn !== latest) return;
  if (report.status === 401 || report.status === 403) return askForToken(report.message);
  timer = setTimeout(() => document.hidden || refresh(), refreshMillis);
  byId('main').classList.toggle('stale', report instanceof Error);
  if (report instanceof Error) return showState([['bad', 'no answer', `The server does not answer (${report.message}). Trying again.`]]);
  page = report.filters.page;
  showNode(report);
  showFilters(report);
  showView(report.loaded ? 'main' : 'none');
}

async function tryKey() {
  const filter = byId('try-filter').value, key = byId('try-key').value;
  try {
    const reply = await call(`v1/filters/${encodeURIComponent(filter)}/check`, { keys: [key] });
    if (reply.absent[0]) return [badge('info', 'absent'), ` “${key}” is certainly not in ${filter}.`];
    if (reply.unproven) return [badge('warn', 'maybe, unproven'), ` ${reply.unproven_reason}`];
    if (reply.unreadable.length) return [badge('warn', 'maybe, unproven'), ` The key type of ${filter} cannot read “${key}”.`];
    return [badge('good', 'maybe'), ` “${key}” may be in ${filter}.`];
  } catch (error) {
    return [badge('bad', 'error'), ` ${error.message}`];
  }
}

function on(id, type, act) {
  byId(id).addEventListener(type, event => {
    event.preventDefault();
    act(event);
  });
}

function turnTo(wanted) {
  page = Math.max(0, wanted);
  refresh();
}

on('search', 'input', () => turnTo(0));
on('previous', 'click', () => turnTo(page - 1));
on('next', 'click', () => turnTo(page + 1));
on('try', 'submit', async () => byId('answer').replaceChildren(...await tryKey()));
on('filters', 'click', ({ target }) => {
  if (!target.matches('.name')) return;
  byId('try-filter').value = target.textContent;
  byId('try-key').focus();
});
on('login', 'submit', () => {
  sessionStorage.setItem(tokenKey, byId('token').value.trim());
  byId('token').value = '';
  refresh();
});
on('forget', 'click', () => {
  sessionStorage.removeItem(tokenKey);
  location.reload();
});
document.addEventListener('visibilitychange', () => document.hidden || !byId('login').hidden || refresh());
refresh();
