import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { callAdminApi } from '../core/api';
import { ThemedElement } from '../core/element';
import { controlStyles } from '../shared/controls';
import { strings } from '../shared/strings';

/** A full-page layout: one agent's chat, and the settings if the user may change them. */
@customElement('ai-page-view')
export class PageView extends ThemedElement {
  @property() agent = '';
  @state() private view: 'chat' | 'settings' = this.session.isAdmin ? 'settings' : 'chat';
  @state() private canManage = false;

  override firstUpdated(): void {
    callAdminApi('/providers').then(() => (this.canManage = true), () => {});
  }

  override render(): TemplateResult {
    const renderNavButton = (view: PageView['view']): TemplateResult =>
      html`<button aria-current=${view === this.view} @click=${() => (this.view = view)}>${strings[view]}</button>`;
    return html`
      <header class="row">
        <h1 class="grow truncate">${this.session.agents.find(({ id }) => id === this.agent)?.label ?? strings.assistant}</h1>
        ${this.canManage ? html`<nav class="row">${renderNavButton('chat')}${renderNavButton('settings')}</nav>` : nothing}
      </header>
      <main>
        <ai-chat .agent=${this.agent} autofocus ?hidden=${this.view !== 'chat'}></ai-chat>
        ${this.view === 'settings' ? html`<ai-settings></ai-settings>` : nothing}
      </main>`;
  }

  static override styles = [controlStyles, css`
    :host { position: fixed; inset: 0; display: flex; flex-direction: column; background: var(--surface); }
    header { padding: 10px 18px; border-bottom: 1px solid var(--line); }
    h1 { font-size: 1.15em; font-weight: 600; }
    nav button { border: 0; color: var(--muted); }
    nav [aria-current='true'] { background: var(--raised); color: var(--text); }
    main { flex: 1; min-height: 0; overflow: auto; }
    ai-chat { height: 100%; padding-top: 4px; }
    ai-settings { max-width: 760px; margin: auto; padding: 24px 16px; }
  `];
}
