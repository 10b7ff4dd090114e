// The node as a whole: its state, its totals and its cluster.

import { total, troubles } from './filters.js';
import { bytes, count, duration, exact, share } from './format.js';
import { badge, bar, byId, element, fill, small } from './parts.js';

// states returns what is wrong, worst first, as a tone, a label and a sentence.
function states({ loaded, ready, has_leader, storage_failure }) {
  if (!loaded) return [['info', 'starting', 'The node is loading its data, or waiting for the other nodes of a new cluster.']];
  return [
    storage_failure && ['bad', 'storage failing', `Storage is failing: ${storage_failure}.`],
    !has_leader && ['bad', 'no leader', 'This node knows of no leader. It refuses writes, answers an unproven “maybe” in place of “absent”, and shows its own copy of the filters, which may be behind.'],
    !ready && ['warn', 'joining', 'The node has not taken its place in the cluster yet.'],
  ].filter(Boolean);
}

export function showState(found) {
  const [tone, label] = found[0] ?? ['good', 'serving'];
  Object.assign(byId('state'), { className: `badge ${tone}`, textContent: label, hidden: false });
  fill(byId('notices'), found.map(([tone, , sentence]) => element('p', `notice ${tone}`, sentence)));
}

const card = (title, figure, ...rest) => element('section', 'card', element('h2', '', title), element('strong', '', figure), ...rest);

function filtersCard({ filters, keys, loading, troubles: counts }) {
  const found = Object.entries(troubles).filter(([trouble]) => counts[trouble])
    .map(([trouble, [tone, label]]) => badge(tone, `${exact(counts[trouble])} ${label}`));
  if (!found.length && filters) found.push(badge('good', 'none in trouble'));
  if (loading) found.push(badge('info', `${exact(loading)} loading`));
  const node = card('Filters', exact(filters), element('div', 'title', ...found));
  node.children[1].after(element('span', 'dim', ` with ${count(keys)} keys`));
  return node;
}

function shareCard(title, part, all, note) {
  return card(title, all ? share(part / all) : '–', bar('info', part / all), small(all ? note : 'none asked yet'));
}

function memoryCard({ used, limit }) {
  return card('Memory', bytes(used), bar(used > 0.9 * limit ? 'warn' : 'good', used / limit), small(`of ${bytes(limit)} for filters and loads`));
}

function memberRow(member, { node, leader }) {
  const state = member.problem ? badge('bad', 'unreachable') : member.name === leader ? badge('good', 'leader') : '';
  return element('tr', '',
    element('td', '', element('div', 'title', element('b', '', member.name), state, member.name === node && badge('', 'this node'),
      element('span', 'dim', member.address)), member.problem && small(member.problem)),
    element('td', '', member.role),
    element('td', 'number dim', member.problem ? '' : `entry ${exact(member.applied_index)}`));
}

export function showNode(report) {
  const { totals, gate, cluster, now } = report, checks = totals.checks;
  showState(states(report));
  document.title = cluster ? `Bloomery · ${cluster.node}` : 'Bloomery';
  byId('about').textContent = [cluster && `node ${cluster.node}`, report.version && `version ${report.version}`].filter(Boolean).join(' · ');
  fill(byId('summary'), [
    filtersCard(totals),
    shareCard('Checks stopped', checks.absent, total(checks), `${count(checks.absent)} absent of ${count(total(checks))}, ${count(checks.unproven)} unproven`),
    gate && shareCard('Stopped at the gate', gate.stopped, gate.asked, `${count(gate.stopped)} of ${count(gate.asked)} requests`),
    report.memory && memoryCard(report.memory),
  ].filter(Boolean));
  byId('cluster').hidden = !cluster;
  fill(byId('members'), cluster?.members.map(member => memberRow(member, cluster)) ?? []);
  byId('footer').textContent = [
    'Counts are this node’s, since it started.',
    totals.snapshot_time && `Last snapshot ${duration(now - totals.snapshot_time)} ago.`,
    report.survey_time && `Filters read ${duration(now - report.survey_time)} ago.`,
  ].filter(Boolean).join(' ');
}
