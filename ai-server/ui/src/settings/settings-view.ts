import { type TemplateResult, css, html } from 'lit';
import { customElement, state } from 'lit/decorators.js';
import { callAdminApi } from '../core/api';
import { strings } from '../shared/strings';
import './agent-form';
import type { ManagedAgent } from './agent-form';
import './provider-form';
import { SettingsSection } from './section';
import './usage-chart';

@customElement('ai-settings-view')
export class SettingsView extends SettingsSection {
  @state() private agents?: ManagedAgent[];

  override firstUpdated(): void {
    void this.runOperation(async () => {
      this.agents = (await callAdminApi<{ agents: ManagedAgent[] }>('/agents')).agents;
    });
  }

  override render(): TemplateResult {
    if (!this.agents) return html`${this.resultNotice}`;
    return html`
      <div class="stack">
        <h2>${strings.provider}</h2>
        <ai-provider-form></ai-provider-form>
        <h2>${strings.agents}</h2>
        ${this.agents.map(agent => html`<ai-agent-form .agent=${agent}></ai-agent-form>`)}
        <h2>${strings.usage}</h2>
        <ai-usage-chart></ai-usage-chart>
      </div>`;
  }

  static override styles = [SettingsSection.styles, css`
    h2 { font-size: 1.15em; font-weight: 600; }
    h2:not(:first-child) { margin-top: 16px; }
  `];
}
