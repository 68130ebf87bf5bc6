// Renders arbitrary JSON for the user.
import { type TemplateResult, html, nothing } from 'lit';
import { formatString, strings } from './strings';

const MAX_ROWS = 100;
const MAX_COLUMNS = 40;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !('rawJSON' in value);

/** Converts `refundedCents` and `refunded_cents` to "Refunded cents". */
export function humanizeName(name: string): string {
  const words = name.replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, letter => ` ${letter.toLowerCase()}`).replace(/[_-]+/g, ' ').trim();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function renderValue(value: unknown): TemplateResult {
  if (value === null || value === undefined || value === '') {
    return html`<i class="muted">${value === '' ? strings.empty : strings.none}</i>`;
  }
  return html`<bdi>${typeof value === 'string' ? value : JSON.stringify(value)}</bdi>`;
}

function renderTable(columns: string[], rows: unknown[][]): TemplateResult {
  return html`
    <div class="panel scrollable data" tabindex="0"><table>
      <thead><tr>${columns.map(name => html`<th scope="col">${name}</th>`)}</tr></thead>
      <tbody>${rows.slice(0, MAX_ROWS).map(row => html`<tr>${row.map(cell => html`<td>${renderValue(cell)}</td>`)}</tr>`)}</tbody>
    </table></div>
    ${rows.length > MAX_ROWS ? html`<p class="muted small">${formatString(strings.moreRows, rows.length - MAX_ROWS)}</p>` : nothing}`;
}

const isObjectArray = (list: unknown): list is Record<string, unknown>[] => Array.isArray(list) && list.length > 0 && list.every(isObject);

/** Renders a table for an array of objects, a page's `items`, or `columns` and `rows`, and otherwise formatted JSON. */
export function renderData(value: unknown): TemplateResult {
  if (isObjectArray(value)) {
    const columns = [...new Set(value.flatMap(Object.keys))];
    if (columns.length <= MAX_COLUMNS) return renderTable(columns, value.map(row => columns.map(name => row[name])));
  } else if (isObject(value)) {
    const { columns, rows, items, ...otherFields } = value;
    const footer = html`<p class="muted small">${Object.entries(otherFields).map(([name, field]) => html`${humanizeName(name)}: ${renderValue(field)}<br>`)}</p>`;
    if (typeof value.code === 'string' && Object.keys(value).length === 1) return renderData(value.code);
    if (isObjectArray(items) && !rows && !columns) return html`${renderData(items)}${footer}`;
    if (isObjectArray(columns) && !items && Array.isArray(rows) && rows.every(Array.isArray)) {
      return html`${renderTable(columns.map(column => String(column.name)), rows)}${footer}`;
    }
  }
  return html`<pre class="scrollable" tabindex="0">${typeof value === 'string' ? value : JSON.stringify(value, null, 2)}</pre>`;
}
