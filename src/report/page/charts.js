// The three charts: ready pods over time, each zone's capacity, and traffic between zones.
'use strict';
/* global createElement, createSvgElement, format */
/* exported createTimelineChart, createCapacityTable, createTrafficMatrix */

// `other` is the same failure in the other mode, if there is one. A timeline alternates seconds and ready pods.
function createTimelineChart(cell, other) {
  const [width, height, left, top, bottom] = [460, 130, 36, 8, 20];
  const cells = other ? [other, cell] : [cell];
  const getPoints = ({timeline}) => timeline.flatMap((time, i) => i % 2 ? [] : [[time, timeline[i + 1]]]);
  const allPoints = cells.flatMap(getPoints);
  const end = 1.15 * allPoints.reduce((last, [time]) => Math.max(last, time), 120);
  const maximum = allPoints.reduce((highest, [, ready]) => Math.max(highest, ready), Math.max(cell.before, 1));
  const start = -end / 12;
  const toX = (time) => left + (width - left) * (time - start) / (end - start);
  const toY = (ready) => top + (height - top - bottom) * (1 - ready / maximum);

  const tickInterval =
    [30, 60, 120, 300, 600, 1800, 3600].find((each) => end / each <= 6) || 3600 * Math.ceil(end / 3600 / 6);
  const tickTimes = Array.from({length: Math.ceil(0.96 * end / tickInterval)}, (unused, i) => i * tickInterval);
  const hasSpaceForLabel = Math.abs(cell.minReady / maximum - 0.5) < 0.39;
  const gridLevels = hasSpaceForLabel ? [0, cell.minReady, maximum] : [0, maximum];
  const formatSteps = (each) => getPoints(each).map(([time, ready]) => `H${toX(time)}V${toY(ready)}`).join('');
  const formatPath = (each) => `M${left} ${toY(each.before)}${formatSteps(each)}H${width}`;
  const label = `Ready pods over time: ${cell.before} before, ${cell.minReady} at worst and ${cell.after} at the end`;
  return createSvgElement('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label},
    gridLevels.map((ready) => [
      createSvgElement('line', {class: 'grid', x1: left, x2: width, y1: toY(ready), y2: toY(ready)}),
      createSvgElement('text', {x: left - 6, y: toY(ready) + 4, 'text-anchor': 'end'}, format.count(ready))]),
    tickTimes.map((time) =>
      createSvgElement('text', {x: toX(time), y: height - 4, 'text-anchor': 'middle'},
        time ? format.time(time) : 'failure')),
    cells.map((each) =>
      createSvgElement('path', {class: each === cell ? 'timeline' : 'timeline other', d: formatPath(each)})));
}

function createCapacityTable(scenario) {
  const resources = [{title: 'CPU', size: 1000, unit: 'cores'}, {title: 'Memory', size: 2 ** 30, unit: 'GiB'}];
  const capacities = [...scenario.before.values(), ...scenario.after.values()];
  const largest =
    resources.map((unused, i) => capacities.reduce((maximum, capacity) => Math.max(maximum, capacity.all[i]), 1));
  const createMeter = ({all, free}, i) => createElement('td', {}, createElement('div', {class: 'meter'},
    createElement('span', {class: 'all', style: `width: ${100 * all[i] / largest[i]}%`},
      createElement('span', {class: 'used', style: `width: ${all[i] ? 100 - 100 * free[i] / all[i] : 0}%`})),
    all[i] ? `${format.amount(free[i] / resources[i].size)} ${resources[i].unit} free` : 'none'));
  const emptyCapacity = {nodes: 0, all: [0, 0], free: [0, 0]};
  const createRow = (zone, phase) => {
    const capacity = scenario[phase].get(zone) || emptyCapacity;
    return createElement('tr', {},
      phase === 'before' && createElement('th', {scope: 'row', rowspan: 2}, format.zone(zone)),
      createElement('td', {class: 'faint'}, phase), createElement('td', {}, format.count(capacity.nodes)),
      createMeter(capacity, 0), createMeter(capacity, 1));
  };
  const zones = [...new Set([...scenario.before.keys(), ...scenario.after.keys()])];
  const headings = ['Zone', 'When', 'Nodes', ...resources.map(({title}) => `${title} requested`)];
  return createElement('table', {class: 'capacity'},
    createElement('thead', {},
      createElement('tr', {}, headings.map((heading) => createElement('th', {scope: 'col'}, heading)))),
    createElement('tbody', {}, zones.map((zone) => [createRow(zone, 'before'), createRow(zone, 'after')])));
}

// Services have equal weight, because the input has no request rates.
function createTrafficMatrix(flows) {
  const shares = new Map();
  for (const {from, to, share} of flows.flatMap((flow) => flow.shares)) {
    for (const zone of [from, to]) if (!shares.has(zone)) shares.set(zone, new Map());
    shares.get(from).set(to, (shares.get(from).get(to) || 0) + share / flows.length);
  }
  const zones = [...shares.keys()].sort();
  const getShare = (from, to) => shares.get(from).get(to) || 0;
  const pairs = zones.flatMap((from) => zones.map((to) => [from, to]));
  const maximum = pairs.reduce((highest, pair) => Math.max(highest, getShare(...pair)), 0);
  const crossZoneShare =
    pairs.reduce((sum, [from, to]) => sum + (from && to && from !== to ? getShare(from, to) : 0), 0);
  const table = createElement('table', {class: 'matrix'},
    createElement('thead', {}, createElement('tr', {}, createElement('th', {}, 'From, to'),
      zones.map((zone) => createElement('th', {scope: 'col'}, format.zone(zone))))),
    createElement('tbody', {}, zones.map((from) => createElement('tr', {},
      createElement('th', {scope: 'row'}, format.zone(from)),
      zones.map((to) =>
        createElement('td', {style: `--heat: ${getShare(from, to) / maximum}`},
          format.percent(getShare(from, to))))))));
  return {table, crossZoneShare};
}
