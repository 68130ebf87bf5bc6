import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { repeat } from 'lit/directives/repeat.js';
import { callApi, encodePath, getErrorMessage } from '../core/api';
import { ThemedElement } from '../core/element';
import type { Conversation, Page } from '../core/types';
import { controlStyles, createSubmitHandler, renderError, renderIconButton } from '../shared/controls';
import { strings } from '../shared/strings';
import { Tabs } from './tabs';

const formatTimestamp = (timestamp: string): string =>
  new Date(timestamp).toLocaleString(document.documentElement.lang || undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** The user's conversations with one agent, to reopen, rename and delete. */
@customElement('ai-history')
export class History extends ThemedElement {
  @property() agent = '';
  @state() private page?: Page<Conversation>;
  @state() private rowPrompt?: { id: string; kind: 'rename' | 'delete' };
  @state() private errorMessage?: string;

  override firstUpdated(): void {
    void this.loadMore();
  }

  private async updatePage(operation: (items: Conversation[]) => Promise<Partial<Page<Conversation>>>): Promise<void> {
    try {
      const items = this.page?.items ?? [];
      this.page = { items, ...this.page, ...(await operation(items)) };
      this.errorMessage = undefined;
      this.rowPrompt = undefined;
    } catch (error) {
      this.errorMessage = getErrorMessage(error);
    }
  }

  private loadMore(): Promise<void> {
    return this.updatePage(async loadedItems => {
      const { items, nextCursor } = await callApi<Page<Conversation>>(encodePath`/conversations?agent=${this.agent}&cursor=${this.page?.nextCursor ?? ''}`);
      return { items: [...loadedItems, ...items], nextCursor };
    });
  }

  private renameConversation(id: string, title: unknown): Promise<void> {
    return this.updatePage(async items => {
      const updatedConversation = await callApi<Conversation>(encodePath`/conversations/${id}`, 'PATCH', { title });
      const tabs = Tabs.forAgent(this.agent);
      const openConversation = tabs.conversations.find(conversation => conversation.id === id);
      if (openConversation) openConversation.title = updatedConversation.title;
      tabs.notify();
      return { items: items.map(item => (item.id === id ? updatedConversation : item)) };
    });
  }

  private deleteConversation(id: string): Promise<void> {
    return this.updatePage(async items => {
      await callApi(encodePath`/conversations/${id}`, 'DELETE');
      Tabs.forAgent(this.agent).close(id);
      return { items: items.filter(item => item.id !== id) };
    });
  }

  private async showRowPrompt(rowPrompt: History['rowPrompt']): Promise<void> {
    this.rowPrompt = rowPrompt;
    await this.updateComplete;
    this.queryShadowRoot('.prompt input, .prompt .cancel')?.focus();
  }

  override render(): TemplateResult {
    return html`
      <div class="list">
        ${renderError(this.errorMessage)}
        ${repeat(this.page?.items ?? [], ({ id }) => id, item => this.renderRow(item))}
        ${this.page?.items.length === 0 ? html`<p class="muted none">${strings.noHistory}</p>` : nothing}
        ${this.page?.nextCursor ? html`<button @click=${this.loadMore}>${strings.more}</button>` : nothing}
      </div>`;
  }

  private renderRow({ id, title, updatedAt }: Conversation): TemplateResult {
    const cancelButton = html`<button type="button" class="cancel" @click=${() => this.showRowPrompt(undefined)}>${strings.cancel}</button>`;
    switch (this.rowPrompt?.id === id && this.rowPrompt.kind) {
      case 'rename':
        return html`
          <form class="row item prompt" @keydown=${({ key }: KeyboardEvent) => key === 'Escape' && this.showRowPrompt(undefined)}
            @submit=${createSubmitHandler(fields => this.renameConversation(id, fields.get('title')))}>
            <input class="field grow" name="title" required aria-label=${strings.title} value=${title}>
            <button class="primary">${strings.save}</button>${cancelButton}
          </form>`;
      case 'delete':
        return html`
          <div class="row item prompt">
            <span class="grow truncate">${title}</span>
            <button class="primary danger" @click=${() => this.deleteConversation(id)}>${strings.deleteForGood}</button>${cancelButton}
          </div>`;
      default:
        return html`
          <div class="row item" role="group" aria-label=${title}>
            <button class="grow reopen" @click=${() => this.emitEvent('open', id)}>
              <span class="truncate">${title}</span>
              <span class="muted small">${formatTimestamp(updatedAt)}</span>
            </button>
            ${renderIconButton('edit', strings.rename, () => this.showRowPrompt({ id, kind: 'rename' }))}
            ${renderIconButton('trash', strings.delete, () => this.showRowPrompt({ id, kind: 'delete' }))}
          </div>`;
    }
  }

  static override styles = [controlStyles, css`
    :host { overflow: auto; }
    .list { display: grid; grid-template-columns: minmax(0, 1fr); gap: 2px; max-width: 792px; margin: auto; padding: 10px; }
    .item { gap: 4px; min-height: 52px; padding-right: 4px; border-radius: 8px; }
    .item:hover, .prompt { background: var(--raised); }
    .prompt { padding: 0 8px; }
    .reopen { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0; padding-inline: 8px; border: 0; background: none; text-align: start; }
    .reopen .muted { font-weight: 400; }
    button.danger { background: var(--bad); }
    .none { padding: 40px 0; text-align: center; }
  `];
}
