import { css, html, nothing } from 'lit';
import { customElement } from 'lit/decorators/custom-element.js';
import { property } from 'lit/decorators/property.js';
import { strings } from '../core/strings';
import type { Agent } from '../core/types';
import { DockHost } from './dock-host';
import type { Choice, Picker } from './picker';

/** A command palette that sends a question to one agent in a new conversation. */
@customElement('ai-palette')
export class Palette extends DockHost {
  @property() override agent = '';

  private get availableAgent(): Agent | undefined {
    return this.session.agents.find(({ id }) => id === this.agent && this.session.isConfigured);
  }

  protected get shortcuts(): Record<string, () => unknown> {
    const toggleChat = (): unknown => (this.dockState ? this.close() : this.open({ view: 'chat', agent: this.agent }));
    return this.availableAgent ? { k: () => this.showDialog(), j: toggleChat } : {};
  }

  protected showDialog(): void {
    this.queryShadowRoot<Picker>('ai-picker')?.reset();
    this.dialog?.showModal();
    void import('../views');
  }

  private async submitQuestion({ detail }: CustomEvent<string>): Promise<void> {
    this.open({ view: 'chat', agent: this.agent });
    (await import('../views')).startConversation(this.agent, detail, this.pageContext);
  }

  override render(): unknown {
    const agent = this.availableAgent;
    if (!agent) return nothing;
    const listQuestions = (text: string): Choice[] => (text.trim() ? [text.trim()] : agent.suggestions).map(id => ({ id, label: id }));
    return html`
      <button class="muted" part="button" aria-haspopup="dialog" aria-keyshortcuts="Control+K Meta+K" @click=${this.showDialog}>
        ${strings.ask} <kbd aria-hidden="true">${/Mac|iP/.test(navigator.platform) ? '⌘' : 'Ctrl '}K</kbd>
      </button>
      ${this.renderDialogAndDock(strings.ask, html`
        <ai-picker .label=${strings.askAbout} .listLabel=${agent.label} .getChoices=${listQuestions} @pick=${this.submitQuestion}></ai-picker>`)}`;
  }

  static override styles = [DockHost.styles, css`
    kbd { font: inherit; font-size: 0.85em; white-space: nowrap; }
    @media (max-width: 640px) { kbd { display: none; } }
  `];
}
