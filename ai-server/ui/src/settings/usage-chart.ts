import { type TemplateResult, css, html, svg } from 'lit';
import { customElement, state } from 'lit/decorators.js';
import { callAdminApi } from '../core/api';
import { formatString, strings } from '../shared/strings';
import { SettingsSection } from './section';

interface UsageRecord {
  day: string;
  agentId: string;
  model: string;
  inputTokens: number;
  outputTokens: number;
}

interface Usage {
  from: string;
  to: string;
  items: UsageRecord[];
}

const DAY_MS = 86_400_000;
const sumTokens = (items: UsageRecord[], kind: 'inputTokens' | 'outputTokens'): number => items.reduce((count, item) => count + item[kind], 0);
const sumAllTokens = (items: UsageRecord[]): number => sumTokens(items, 'inputTokens') + sumTokens(items, 'outputTokens');
const formatDay = (day: string): string => new Date(day).toLocaleDateString(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

/** A bar for each day, and a row for each agent and model. */
@customElement('ai-usage-chart')
export class UsageChart extends SettingsSection {
  @state() private usage?: Usage;

  override firstUpdated(): void {
    void this.runOperation(async () => {
      this.usage = await callAdminApi<Usage>('/usage');
    });
  }

  override render(): unknown {
    if (!this.usage) return this.resultNotice;
    const { from, to, items } = this.usage;
    if (!items.length) return html`<p class="panel padded muted">${strings.noUsage}</p>`;
    const length = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
    const days = Array.from({ length }, (_, index) => new Date(Date.parse(from) + index * DAY_MS).toISOString().slice(0, 10));
    const usageByDay = days.map(day => ({ day, records: items.filter(item => item.day === day) }));
    const maxDailyTokens = Math.max(1, ...usageByDay.map(({ records }) => sumAllTokens(records)));
    const bars = usageByDay.map(({ day, records }, index) => {
      const totalHeight = sumAllTokens(records) / maxDailyTokens;
      const inputHeight = sumTokens(records, 'inputTokens') / maxDailyTokens;
      return svg`<g><title>${formatDay(day)}: ${sumAllTokens(records).toLocaleString()}</title>
        <rect class="output" x=${index + 0.15} width="0.7" y=${1 - totalHeight} height=${totalHeight - inputHeight} />
        <rect class="input" x=${index + 0.15} width="0.7" y=${1 - inputHeight} height=${inputHeight} /></g>`;
    });
    const title = formatString(strings.tokensByDay, sumAllTokens(items));
    return html`
      <div class="panel padded stack">
        <h3>${title}</h3>
        <div>
          <p class="muted small">${maxDailyTokens.toLocaleString()}</p>
          <svg viewBox="0 0 ${length} 1" preserveAspectRatio="none" role="img" aria-label=${title}>${bars}</svg>
          <p class="row muted small"><span class="grow">${formatDay(from)}</span>${formatDay(to)}</p>
        </div>
        ${this.renderTable(items)}
      </div>`;
  }

  private renderTable(items: UsageRecord[]): TemplateResult {
    const recordsByAgentAndModel = new Map(items.map(item => [`${item.agentId} ${item.model}`, item]));
    const rows = [...recordsByAgentAndModel.values()].map(({ agentId, model }) => {
      const records = items.filter(item => item.agentId === agentId && item.model === model);
      return html`<tr><td>${agentId}</td><td>${model}</td>
        <td>${sumTokens(records, 'inputTokens').toLocaleString()}</td><td>${sumTokens(records, 'outputTokens').toLocaleString()}</td></tr>`;
    });
    return html`
      <div class="scrollable" tabindex="0"><table>
        <thead><tr><th>${strings.agent}</th><th>${strings.model}</th>
          <th><i class="input"></i>${strings.inputTokens}</th><th><i class="output"></i>${strings.outputTokens}</th></tr></thead>
        <tbody>${rows}</tbody>
      </table></div>`;
  }

  static override styles = [SettingsSection.styles, css`
    h3 { font-weight: 600; }
    svg[role] { display: block; width: 100%; height: 120px; border-top: 1px dashed var(--line); border-bottom: 1px solid var(--line); stroke: none; }
    .input { color: var(--accent); }
    .output { color: color-mix(in srgb, var(--accent) 45%, var(--surface)); }
    rect { fill: currentColor; }
    i { display: inline-block; width: 8px; height: 8px; margin-right: 6px; border-radius: 2px; background: currentColor; }
    tr > :first-child { padding-left: 0; }
    tr > :nth-child(n + 3) { padding-right: 0; text-align: end; }
  `];
}
