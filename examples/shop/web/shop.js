import { refresh } from '/ai/ai.js';
import { formatDollars } from './cards.js';

/** @typedef {{ user: string, isDemo: boolean, mayManage: boolean, orders: import('./cards.js').Order[], products?: import('./cards.js').Product[] }} Overview */

/** @param {string} selector */
const queryAll = selector => /** @type {(HTMLElement & { value: string })[]} */ ([...document.querySelectorAll(selector)]);

/** @type {Overview | undefined} */
let overview;

/**
 * @param {string} id
 * @param {(string | number)[][]} rows
 */
function renderRows(id, rows) {
  const body = /** @type {HTMLTableSectionElement} */ (document.getElementById(id));
  const previousRows = new Map([...body.rows].map(row => [row.cells[0]?.textContent, row]));
  body.replaceChildren(...rows.map(cells => {
    const row = document.createElement('tr');
    const previousRow = previousRows.get(String(cells[0]));
    cells.forEach(cell => Object.assign(row.insertCell(), { textContent: cell, className: String(cell).startsWith('$') ? 'money' : '' }));
    if (previousRow && previousRow.textContent !== row.textContent) row.className = 'changed';
    return row;
  }));
}

function renderPage() {
  const accessByView = { orders: overview, products: overview?.products, settings: overview?.mayManage };
  const views = Object.entries(accessByView).flatMap(([view, isAllowed]) => (isAllowed ? view : []));
  const activeView = views.find(view => `#${view}` === location.hash) ?? views[0];
  queryAll('#views a').forEach(link => {
    const view = link.getAttribute('href')?.slice(1) ?? '';
    link.hidden = !views.includes(view);
    link.ariaCurrent = String(view === activeView);
  });
  queryAll('[data-view]').forEach(section => (section.hidden = section.dataset.view !== activeView));
  queryAll('[data-view=settings]').forEach(section => {
    if (section.hidden || !section.firstChild) section.replaceChildren(...(section.hidden ? [] : [document.createElement('ai-settings')]));
  });
  queryAll('#sign-in').forEach(section => (section.hidden = Boolean(overview)));
  queryAll('#demo').forEach(note => (note.hidden = !overview?.isDemo));
  queryAll('#user').forEach(select => (select.value = overview?.user ?? ''));
  renderRows('order-rows', overview?.orders.map(order => [order.id, order.status, formatDollars(order.totalCents), formatDollars(order.refundedCents)]) ?? []);
  renderRows('product-rows', overview?.products?.map(product => [product.id, product.name, formatDollars(product.priceCents)]) ?? []);
}

async function loadOverview() {
  const response = await fetch('/api/overview');
  overview = response.ok ? await response.json() : undefined;
  renderPage();
}

/** @param {string} user */
async function signIn(user) {
  document.cookie = `shop_user=${user}; path=/; samesite=lax`;
  await Promise.all([loadOverview(), refresh()]);
}

queryAll('#user').forEach(select => select.addEventListener('change', () => signIn(select.value)));
queryAll('#sign-in button').forEach(button => button.addEventListener('click', () => signIn(button.value)));
addEventListener('hashchange', renderPage);
// A confirmed action has changed something, or events may have been missed.
document.addEventListener('ai-action', ({ detail }) => detail.type === 'ai.action.confirmed' && loadOverview());
document.addEventListener('ai-resync', loadOverview);
void loadOverview();
