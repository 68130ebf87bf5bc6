import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement } from 'lit/decorators/custom-element.js';
import { strings } from '../core/strings';
import type { Agent } from '../core/types';
import { DockHost, dockHosts } from './dock-host';
import './picker';
import type { Picker } from './picker';

@customElement('ai-launcher')
export class Launcher extends DockHost {
  private get agents(): Agent[] {
    return this.session.agents.filter(({ id }) => ![...dockHosts].some(dockHost => dockHost.agent === id));
  }

  protected get shortcuts(): Record<string, () => unknown> {
    return this.agents.length ? { l: () => this.showDialog() } : {};
  }

  protected showDialog(): void {
    this.queryShadowRoot<Picker>('ai-picker')?.reset();
    this.dialog?.showModal();
    void this.session.refresh();
  }

  override render(): unknown {
    if (!this.agents.length) return nothing;
    return html`
      <button class="launch primary" part="button" aria-haspopup="dialog" aria-keyshortcuts="Control+L Meta+L" @click=${this.showDialog}>
        <svg viewBox="0 0 24 24" aria-hidden="true"><path d="M12 3q1 8 9 9q-8 1-9 9q-1-8-9-9q8-1 9-9z" /></svg>${strings.assistant}
      </button>
      ${this.renderDialogAndDock(strings.assistant, this.session.isConfigured ? this.renderAgentPicker() : this.renderSetupNotice())}`;
  }

  private renderAgentPicker(): TemplateResult {
    const filterAgents = (text: string): Agent[] => this.agents.filter(agent =>
      text.toLowerCase().split(/\s+/).every(word => `${agent.label} ${agent.description}`.toLowerCase().includes(word)));
    return html`
      <ai-picker .label=${strings.findAgent} .listLabel=${strings.agents} .getChoices=${filterAgents}
        @pick=${({ detail }: CustomEvent<string>) => this.open({ view: 'chat', agent: detail })}></ai-picker>`;
  }

  private renderSetupNotice(): TemplateResult {
    const button = html`<button class="primary" @click=${() => this.open({ view: 'settings' })}>${strings.settings}</button>`;
    return html`<div class="note">${this.session.isAdmin ? html`<p>${strings.setUp}</p>${button}` : strings.notSetUp}</div>`;
  }

  static override styles = [DockHost.styles, css`
    .launch {
      position: fixed; z-index: calc(var(--ai-z-index, 1000) - 1); inset: auto 20px 20px auto; padding: 10px 18px; border-radius: 99px; box-shadow: var(--shadow);
    }
    .launch svg { fill: currentColor; }
    .launch:has(~ ai-dock) { display: none; }
  `];
}
