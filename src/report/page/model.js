// Decodes the data that html.cpp embeds into rows of cells.
'use strict';
/* exported report */

const report = (() => {
  const data = JSON.parse(document.getElementById('data').textContent);
  const getText = (index) => data.texts[index];
  const verdicts = [...data.verdicts, 'untouched'];
  const untouched = verdicts.length - 1;

  const rowsByObject = new Map();
  function getRow(object, location = '', role = '') {
    if (!rowsByObject.has(object)) {
      rowsByObject.set(object, {object, location, role, worst: untouched, cells: new Map(), findings: [], traffic: []});
    }
    return rowsByObject.get(object);
  }
  const workloads = data.workloads.map((each) => each && getRow(...each));
  const getServiceRow = (index) => getRow(`Service/${getText(index)}`);

  // `packed[0]` identifies the row, and the caller has already resolved it.
  function addCell(row, scenario, packed, extraFields) {
    const [, rank, before, minReady, after, runs, cause] = packed;
    row.cells.set(scenario,
      {verdict: verdicts[rank], before, minReady, after, runs, cause: getText(cause), ...extraFields});
    if (rank < row.worst) Object.assign(row, {worst: rank, worstScenario: scenario});
    scenario.worst = Math.min(scenario.worst, rank);
  }

  const decodeCapacity = (zones) =>
    new Map(zones.map(([zone, nodes, all, free]) => [getText(zone), {nodes, all, free}]));
  const scenarios = data.scenarios.map((each) => {
    const {name, mode, nodesAdded, roomBefore, roomAfter} = each;
    const scenario =
      {name, mode, nodesAdded, worst: untouched, before: decodeCapacity(roomBefore), after: decodeCapacity(roomAfter)};
    for (const packed of each.workloads) {
      const [message, note, recoveredAt, timeline] = packed.slice(7);
      const extraFields = {message: getText(message), note: getText(note), recoveredAt, timeline};
      addCell(workloads[packed[0]], scenario, packed, extraFields);
    }
    for (const packed of each.services) {
      const [lostShare, peakLoad] = packed.slice(7);
      addCell(getServiceRow(packed[0]), scenario, packed, {lostShare, peakLoad});
    }
    return scenario;
  });

  const findings = data.findings.map((each) => {
    const row = getRow(each.object);
    const evidence = each.evidence.map(getText);
    const finding = {...each, row, evidence, fix: getText(each.fix), standing: getText(each.standing)};
    row.location = each.place;
    row.findings.push(finding);
    // Some findings belong to no scenario.
    const rank = verdicts.indexOf(each.rule === 'undeployable' ? 'stuck' : each.rule);
    if (rank >= 0) row.worst = Math.min(row.worst, rank);
    return finding;
  });

  const traffic = data.traffic.map((each) => {
    const shares = each.shares.map(([from, to, share]) => ({from: getText(from), to: getText(to), share}));
    const flow = {service: getText(each.service), rules: each.rules.map(getText), shares};
    for (const row of [getServiceRow(each.service), ...each.workloads.map((id) => workloads[id])]) {
      if (row) row.traffic.push(flow);
    }
    return flow;
  });

  // A Service without findings only repeats its workloads' results, so its row sorts last.
  const rows = [...rowsByObject.values()];
  for (const row of rows) row.isRedundant = row.object.startsWith('Service/') && row.findings.length === 0;
  rows.sort((a, b) =>
    a.isRedundant - b.isRedundant || a.worst - b.worst || !a.role - !b.role || (a.object < b.object ? -1 : 1));

  function matchesSearch(row, words) {
    if (row.searchText === undefined) {
      const causes = new Set([...row.cells.values()].map((cell) => cell.cause));
      const evidence = row.findings.flatMap((each) => each.evidence);
      row.searchText = [row.object, row.location, ...causes, ...evidence].join('\n').toLowerCase();
    }
    return words.every((word) => row.searchText.includes(word));
  }

  const {headline, gate, runs} = data;
  const caveats = data.caveats.map(getText);
  return {headline, gate, runs, caveats, verdicts, scenarios, rows, findings, traffic, matchesSearch};
})();
