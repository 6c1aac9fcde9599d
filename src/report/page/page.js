// View state, rendering and event handlers. The DOM holds only one page of the heat map, so input latency is
// independent of the cluster size.
'use strict';
/* global report, createElement, setChildren, getById, format, createTimelineChart, createCapacityTable,
  createTrafficMatrix */

const ROWS_PER_PAGE = 12;
const FINDINGS_PER_PAGE = 25;
const MAX_COLUMNS = 12;

// If the scenarios exceed MAX_COLUMNS, they are sorted by worst verdict.
const isWide = report.scenarios.length > MAX_COLUMNS;
const columns = isWide ? [...report.scenarios].sort((a, b) => a.worst - b.worst) : report.scenarios;
const columnsPerPage = isWide ? 6 : columns.length;

const view = {verdict: null, rows: [], row: 0, column: 0, findingsShown: FINDINGS_PER_PAGE};

const createTag = (verdict) => createElement('span', {class: `tag ${verdict}`}, verdict);
const createNote = (text) => createElement('p', {class: 'faint'}, text);
const formatSentence = (text) => text && text[0].toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');
const getPageStart = (index, size) => index - index % size;

function selectCell(row, column) {
  const hadFocus = getById('map').contains(document.activeElement);
  view.row = Math.max(0, Math.min(row, view.rows.length - 1));
  view.column = Math.max(0, Math.min(column, columns.length - 1));
  drawMap();
  drawDetail(view.rows[view.row], columns[view.column]);
  drawCapacity(columns[view.column]);
  drawTraffic(view.rows[view.row]);
  if (hadFocus) focusMap();
}

function selectWorst(row) {
  const worst = view.rows[row] && view.rows[row].worstScenario;
  selectCell(row, worst ? columns.indexOf(worst) : view.column);
}

function focusMap() {
  const cell = getById('map').querySelector('[aria-selected="true"]');
  if (cell) cell.focus();
}

function applyFilters() {
  const words = getById('search').value.toLowerCase().split(/\s+/).filter((word) => word);
  view.rows = report.rows.filter((row) => (view.verdict === null || (row.worst === view.verdict && !row.isRedundant)) &&
    (words.length === 0 || report.matchesSearch(row, words)));
  view.findingsShown = FINDINGS_PER_PAGE;
  selectWorst(0);
  drawFindings();
}

function drawFilters() {
  const createFilterButton = (verdict, ...label) => createElement('button', {
    type: 'button',
    'aria-pressed': verdict === view.verdict,
    click(event) {
      view.verdict = verdict;
      for (const each of getById('filters').children) each.setAttribute('aria-pressed', each === event.currentTarget);
      applyFilters();
    },
  }, label);
  setChildren(getById('filters'), createFilterButton(null, 'All'), report.verdicts.map((verdict, rank) => {
    const count = report.rows.filter((row) => row.worst === rank && !row.isRedundant).length;
    return count > 0 && createFilterButton(rank, `${format.count(count)} `, createTag(verdict));
  }));
}

// The buttons are created once, so that they keep the focus.
function createPager(id, noun, size, onPageChange) {
  const label = createElement('span', {role: 'status'});
  const buttons = [['Previous', '‹', -size], ['Next', '›', size]].map(([name, sign, offset]) =>
    createElement('button',
      {type: 'button', 'aria-label': `${name} ${noun}`, click: () => onPageChange(offset)}, sign));
  setChildren(getById(id), buttons, label);
  return (first, total) => {
    const last = Math.min(first + size, total);
    getById(id).hidden = total > 0 && total <= size;
    label.textContent = total === 0 ? 'Nothing to show.' :
      `${format.count(first + 1)} to ${format.count(last)} of ${format.count(total)} ${noun}`;
    buttons[0].setAttribute('aria-disabled', first === 0);
    buttons[1].setAttribute('aria-disabled', last === total);
  };
}
const drawRowPager =
  createPager('row-pager', 'rows', ROWS_PER_PAGE, (offset) => selectCell(view.row + offset, view.column));
const drawColumnPager =
  createPager('column-pager', 'scenarios', columnsPerPage, (offset) => selectCell(view.row, view.column + offset));

function drawMap() {
  const [firstRow, firstColumn] = [getPageStart(view.row, ROWS_PER_PAGE), getPageStart(view.column, columnsPerPage)];
  const scenarios = columns.slice(firstColumn, firstColumn + columnsPerPage);
  const groups = [];
  for (const {name} of scenarios) {
    if (groups.length === 0 || groups[groups.length - 1].name !== name) groups.push({name, span: 0});
    groups[groups.length - 1].span += 1;
  }
  const createCell = (row, index, scenario, column) => {
    const {verdict, runs} = row.cells.get(scenario) || {verdict: 'untouched'};
    const isSelected = index === view.row && column === view.column;
    return createElement('td', {
      class: verdict, title: verdict, 'aria-selected': isSelected, tabindex: isSelected ? 0 : -1,
      click: () => selectCell(index, column),
    }, verdict === 'untouched' ? '·' : verdict,
    runs < report.runs && createElement('small', {}, ` ${runs}/${report.runs} runs`));
  };
  const createRow = (row, index) => {
    const slash = row.object.indexOf('/');
    return createElement('tr', {},
      createElement('th', {scope: 'row', title: row.object, click: () => selectWorst(index)},
        row.object.slice(slash + 1), ' ', createElement('span', {class: 'faint'}, row.object.slice(0, slash))),
      scenarios.map((scenario, i) => createCell(row, index, scenario, firstColumn + i)));
  };
  getById('map').style.setProperty('--columns', scenarios.length);
  setChildren(getById('map'),
    createElement('colgroup', {}, createElement('col', {}), createElement('col', {span: scenarios.length})),
    createElement('thead', {},
      createElement('tr', {}, createElement('th', {rowspan: 2, 'aria-label': 'Name'}),
        groups.map(({name, span}) => createElement('th', {scope: 'col', colspan: span, title: name}, name))),
      createElement('tr', {}, scenarios.map(({mode}) => createElement('th', {scope: 'col'}, mode)))),
    createElement('tbody', {},
      view.rows.slice(firstRow, firstRow + ROWS_PER_PAGE).map((row, i) => createRow(row, firstRow + i))));
  drawRowPager(firstRow, view.rows.length);
  drawColumnPager(firstColumn, columns.length);
}

function createAdvice(finding) {
  return [
    createElement('p', {class: 'fix'},
      createElement('strong', {}, finding.isTried ? 'zonal fix: ' : 'What to do: '), finding.fix),
    createNote(finding.standing)];
}

function createOutcome(row, scenario, cell) {
  const recoveryText = cell.recoveredAt === undefined ? '' :
    cell.recoveredAt === null ? ', and never back in full' : `, back in ${format.time(cell.recoveredAt)}`;
  const runs = cell.runs < report.runs ? ` This happened in ${cell.runs} of ${report.runs} runs.` : '';
  const counts =
    `${cell.before} ready before, ${cell.minReady} at worst, ${cell.after} at the end${recoveryText}.${runs}`;
  if (!cell.timeline) {
    return createElement('p', {}, counts,
      ` ${format.percent(cell.lostShare)} of requests go to dead endpoints until they are withdrawn.`,
      cell.peakLoad > 0 && ` The hottest survivor takes ${format.amount(cell.peakLoad)} times the mean load before.`);
  }
  const otherMode = [...row.cells.keys()].find((each) => each !== scenario && each.name === scenario.name);
  return [createTimelineChart(cell, otherMode && row.cells.get(otherMode)),
    createNote(counts + (otherMode ? ` Dashed: ${otherMode.mode}.` : ''))];
}

function drawDetail(row, scenario) {
  if (!row) return setChildren(getById('detail'), createNote('Nothing is selected.'));
  const cell = row.cells.get(scenario);
  const finding = row.findings.find((each) => cell && each.rule === cell.verdict);
  const generalFindings =
    row.findings.filter(({rule}) => ![...row.cells.values()].some((each) => each.verdict === rule));
  return setChildren(getById('detail'),
    createElement('h2', {}, createTag(cell ? cell.verdict : 'untouched'), ' ', row.object),
    createNote([`${scenario.name}, ${scenario.mode}`, row.location, row.role].filter((each) => each).join(' · ')),
    cell ?
      [createOutcome(row, scenario, cell), createElement('p', {}, formatSentence(cell.cause)), createNote(cell.note)] :
      generalFindings.length === 0 && createElement('p', {}, 'It loses no pod in this scenario.'),
    finding && createAdvice(finding),
    cell && cell.message &&
      createElement('details', {class: 'faint'}, createElement('summary', {}, 'What kube-scheduler says'),
        cell.message),
    generalFindings.map((each) =>
      [createElement('p', {}, createTag(each.rule), ' ', each.evidence.join('; ')), createAdvice(each)]));
}

function drawCapacity(scenario) {
  setChildren(getById('capacity'), createElement('h2', {}, `Room before and after: ${scenario.name}, ${scenario.mode}`),
    createElement('div', {class: 'scroll'}, createCapacityTable(scenario)),
    scenario.nodesAdded > 0 &&
      createNote(`These are the existing nodes. An autoscaler adds ${format.count(scenario.nodesAdded)}.`));
}

let allTraffic = null;
function drawTraffic(row) {
  const createTitle = (subject) => createElement('h2', {}, `Traffic between zones${subject}`);
  if (report.traffic.length === 0) {
    return setChildren(getById('traffic'), createTitle(''), createNote('No Service has a ready endpoint.'));
  }
  allTraffic = allTraffic || createTrafficMatrix(report.traffic);
  const rowTraffic = row ? row.traffic : [];
  const {table, crossZoneShare} = rowTraffic.length > 0 ? createTrafficMatrix(rowTraffic) : allTraffic;
  const isSubset = rowTraffic.length > 0 && rowTraffic.length < report.traffic.length;
  const subject = rowTraffic.length === 1 ? rowTraffic[0].service :
    rowTraffic.length > 1 ? `its ${rowTraffic.length} Services` : 'all Services';
  return setChildren(getById('traffic'), createTitle(`: ${subject}`), createElement('div', {class: 'scroll'}, table),
    createElement('p', {}, `${format.percent(crossZoneShare)} of requests cross zones with nothing failed`,
      isSubset ? `; over all Services, ${format.percent(allTraffic.crossZoneShare)}.` : '.'),
    rowTraffic.length === 1 && rowTraffic[0].rules.length > 0 &&
      createNote(`Routing: ${rowTraffic[0].rules.join('; ')}.`),
    createNote('Clients are taken to run on every worker node, and Services to be equally busy.'));
}

function drawFindings() {
  const rowIndexes = new Map(view.rows.map((row, index) => [row, index]));
  const findings = report.findings.filter(({row}) => rowIndexes.has(row));
  const goToRow = (row) => {
    selectWorst(rowIndexes.get(row));
    focusMap();
  };
  getById('findings-title').textContent = `Findings (${format.count(findings.length)})`;
  getById('more').hidden = findings.length <= view.findingsShown;
  setChildren(getById('findings'), findings.slice(0, view.findingsShown).map((finding) => createElement('li', {},
    createTag(finding.rule), ' ',
    createElement('button', {type: 'button', class: 'link', click: () => goToRow(finding.row)}, finding.object),
    ' ', createElement('span', {class: 'faint'}, finding.place),
    finding.evidence.map((line) => createElement('p', {}, line)), createAdvice(finding))));
}

function onMapKey(event) {
  const {row, column} = view;
  const moves = {
    ArrowUp: [row - 1, column], ArrowDown: [row + 1, column],
    ArrowLeft: [row, column - 1], ArrowRight: [row, column + 1],
    PageUp: [row - ROWS_PER_PAGE, column], PageDown: [row + ROWS_PER_PAGE, column],
    Home: [0, column], End: [Infinity, column],
  };
  if (event.altKey || event.metaKey || !(event.key in moves || event.key === 'Enter')) return;
  event.preventDefault();
  if (event.key === 'Enter') selectWorst(row);
  else selectCell(...moves[event.key]);
}

function addEventListeners() {
  const search = getById('search');
  getById('map').addEventListener('keydown', onMapKey);
  search.addEventListener('input', applyFilters);
  search.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    focusMap();
  });
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === search) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
  getById('more').addEventListener('click', () => {
    const next = view.findingsShown;
    view.findingsShown += 4 * FINDINGS_PER_PAGE;
    drawFindings();
    getById('findings').children[next].querySelector('button').focus();
  });

  const {classList} = document.documentElement;
  const dark = matchMedia('(prefers-color-scheme: dark)');
  classList.toggle('dark', dark.matches);
  dark.addEventListener('change', () => classList.toggle('dark', dark.matches));
  getById('theme').addEventListener('click', () => classList.toggle('dark'));
}

const overall = report.rows.length > 0 ? report.verdicts[report.rows[0].worst] : 'untouched';
setChildren(getById('headline'), report.headline).className = overall;
setChildren(getById('gate'), report.gate);
setChildren(getById('caveats'),
  report.runs > 1 &&
    createElement('li', {}, `Each cell is the worst of ${report.runs} runs. Room and traffic are from one.`),
  report.caveats.map((caveat) => createElement('li', {}, caveat)));
drawFilters();
addEventListeners();
applyFilters();
