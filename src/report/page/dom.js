// DOM construction and number formatting. Input text enters the page only through these functions,
// as text nodes and attribute values.
'use strict';
/* exported createElement, createSvgElement, setChildren, getById, format */

function setChildren(parent, ...children) {
  parent.replaceChildren(...children.flat(2).filter((child) => child));
  return parent;
}

function initializeNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  return setChildren(node, ...children);
}

function createElement(name, attributes, ...children) {
  return initializeNode(document.createElement(name), attributes, children);
}

function createSvgElement(name, attributes, ...children) {
  return initializeNode(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);
}

function getById(id) {
  return document.getElementById(id);
}

const format = {
  count: (number) => number.toLocaleString('en'),
  amount: (number) => number.toLocaleString('en', {maximumFractionDigits: number < 100 ? 1 : 0}),
  percent: (share) => `${Math.round(100 * share)}%`,
  zone: (name) => name || '(no zone)',
  time(exactSeconds) {
    const seconds = Math.round(exactSeconds);
    const formatTwoUnits = (large, unit, small, smallUnit) =>
      `${Math.floor(large)}${unit}${small ? small + smallUnit : ''}`;
    if (seconds < 60) return `${seconds}s`;
    if (seconds < 3600) return formatTwoUnits(seconds / 60, 'm', seconds % 60, 's');
    return formatTwoUnits(seconds / 3600, 'h', Math.floor(seconds % 3600 / 60), 'm');
  },
};
