import { type TemplateResult, css, html } from 'lit';
import type { ChangedRecord } from '../core/types';
import { strings } from '../shared/strings';
import { humanizeName, renderValue } from '../shared/values';

/** The id is always rendered, because two records can have the same label. */
export function renderDiff({ entity, id, label, changes }: ChangedRecord): TemplateResult {
  const name = `${humanizeName(entity)} ${id}`;
  return html`
    <table class="diff">
      <caption>${renderValue(label ?? name)} ${label && label !== name ? html`<span class="muted small">${name}</span>` : ''}</caption>
      <thead ?hidden=${!changes.length}>
        <tr><th scope="col">${strings.field}</th><th scope="col">${strings.before}</th><th scope="col">${strings.after}</th></tr>
      </thead>
      <tbody>
        ${changes.map(({ field, before, after }) => html`
          <tr>
            <th scope="row" title=${field}>${humanizeName(field)}</th>
            <td>${renderValue(before)}</td>
            <td>${after === null ? renderValue(after) : html`<ins>${renderValue(after)}</ins>`}</td>
          </tr>`)}
      </tbody>
    </table>`;
}

export const diffStyles = css`
  .diff { table-layout: fixed; overflow-wrap: anywhere; }
  .diff caption { font-weight: 500; text-align: start; }
  .diff caption span { font-weight: 400; }
  .diff th, .diff td { padding: 5px 8px 5px 0; }
  .diff thead th { font-size: 0.8em; }
  .diff thead th:first-child { width: 42%; }
  .diff + .diff thead th { padding: 0; border: 0; font-size: 0; }
  .diff tbody th { color: inherit; font: inherit; }
  .diff td { white-space: pre-wrap; }
  ins { padding: 1px 5px; border-radius: 4px; background: color-mix(in srgb, var(--good) 12%, var(--surface)); color: var(--good); font-weight: 600; text-decoration: none; }
`;
