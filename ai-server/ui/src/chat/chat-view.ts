import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { keyed } from 'lit/directives/keyed.js';
import { repeat } from 'lit/directives/repeat.js';
import { ThemedElement } from '../core/element';
import type { Agent } from '../core/types';
import { controlStyles, renderIconButton } from '../shared/controls';
import { formatString, strings } from '../shared/strings';
import './composer';
import type { Composer } from './composer';
import './history';
import { Tabs } from './tabs';
import type { ConversationController, Draft } from './conversation';
import './transcript';
import type { Transcript } from './transcript';

const FOCUS_RESTORE_DELAY_MS = 250;

@customElement('ai-chat-view')
export class ChatView extends ThemedElement {
  @property({ attribute: false }) agent!: Agent;
  @property({ attribute: false }) pageContext: unknown;
  @property({ attribute: false }) shouldFocus = false;
  @state() private isHistoryOpen = false;
  @state() private isDraggingFiles = false;
  private tabs!: Tabs;

  override willUpdate(): void {
    this.tabs ??= Tabs.forAgent(this.agent.id).bindHost(this);
    this.tabs.conversations.forEach(conversation => (conversation.pageContext = this.pageContext));
  }

  override firstUpdated(): void {
    if (this.shouldFocus) void this.focusComposer();
  }

  private async focusComposer(): Promise<void> {
    await this.updateComplete;
    await this.queryShadowRoot<Composer>('ai-composer')?.focusInput();
  }

  private openConversation(id?: string): void {
    this.isHistoryOpen = false;
    this.tabs.open(id);
    void this.focusComposer();
  }

  private onSend({ detail }: CustomEvent<Draft>): void {
    this.queryShadowRoot<Transcript>('ai-transcript')?.scrollToBottom();
    void this.tabs.active.sendMessage(detail);
    void this.focusComposer();
  }

  /** A control that is removed after use would drop the focus out of the chat. */
  private restoreFocus(): void {
    setTimeout(() => {
      const hasLostFocus = document.activeElement === document.body && this.isConnected && !getSelection()?.toString();
      if (!hasLostFocus) return;
      if (this.isHistoryOpen) this.queryShadowRoot('.frame')?.focus();
      else void this.focusComposer();
    }, FOCUS_RESTORE_DELAY_MS);
  }

  private onDrag(event: DragEvent): void {
    if (!this.agent.accepts.length || !event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    this.isDraggingFiles = event.type === 'dragover';
    if (event.type === 'drop') this.queryShadowRoot<Composer>('ai-composer')?.attachFiles(event.dataTransfer.files);
  }

  override render(): TemplateResult {
    const conversation = this.tabs.active;
    const onOpen = ({ detail }: CustomEvent<string>): void => this.openConversation(detail);
    const onShortcut = ({ detail }: CustomEvent<KeyboardEvent>): unknown => this.queryShadowRoot<Transcript>('ai-transcript')?.forwardShortcut(detail);
    return html`
      <div class="frame" tabindex="-1" @click=${this.restoreFocus} @keydown=${this.restoreFocus} @dragover=${this.onDrag} @dragleave=${this.onDrag} @drop=${this.onDrag}>
        <div class="row bar">
          <div class="row grow tabs" role="group" aria-label=${strings.openChats}>${repeat(this.tabs.conversations, ({ id }) => id, tab => this.renderTab(tab))}</div>
          ${renderIconButton('plus', strings.newChat, () => this.openConversation())}
          ${renderIconButton('history', strings.history, () => (this.isHistoryOpen = !this.isHistoryOpen))}
        </div>
        ${this.isHistoryOpen ? html`<ai-history .agent=${this.agent.id} @open=${onOpen}></ai-history>` : nothing}
        ${keyed(conversation, html`
          <ai-transcript .conversation=${conversation} .agent=${this.agent} ?hidden=${this.isHistoryOpen} @send=${this.onSend}></ai-transcript>
          <ai-composer .conversation=${conversation} .agent=${this.agent} ?hidden=${this.isHistoryOpen} @send=${this.onSend} @shortcut=${onShortcut}></ai-composer>`)}
        ${this.isDraggingFiles ? html`<div class="drop">${strings.dropFiles}</div>` : nothing}
      </div>`;
  }

  private renderTab(conversation: ConversationController): TemplateResult {
    const title = conversation.title || (conversation.isLoading ? '…' : strings.chat);
    const isActive = conversation === this.tabs.active && !this.isHistoryOpen;
    const isOnlyEmptyTab = this.tabs.conversations.length === 1 && !conversation.title;
    return html`
      <span class="row tab ${isActive ? 'active' : ''}">
        <button class="name ${conversation.isBusy ? 'pulse' : ''}" aria-current=${isActive} title=${title}
          @click=${() => this.openConversation(conversation.id)}><span class="truncate">${title}</span></button>
        ${isOnlyEmptyTab ? nothing : renderIconButton('close', formatString(strings.closeChat, title), () => this.tabs.close(conversation.id))}
      </span>`;
  }

  static override styles = [controlStyles, css`
    .frame { position: relative; display: flex; flex-direction: column; height: 100%; background: var(--surface); }
    .frame:focus-visible { outline: 0; }
    .bar { gap: 2px; padding: 4px 10px 8px; border-bottom: 1px solid var(--line); }
    .tabs { gap: 4px; overflow-x: auto; }
    .tab { flex: 0 1 auto; gap: 0; min-width: 48px; max-width: 180px; border-radius: 8px; color: var(--muted); font-size: 0.93em; }
    .tab:has(.icon) { min-width: 96px; }
    .tab.active { background: var(--raised); color: var(--text); }
    .tab button { background: none; outline-offset: -2px; }
    .name { flex: 1; justify-content: start; min-width: 0; padding: 5px 8px; border: 0; }
    .tab .icon { width: 24px; margin-left: -4px; }
    .tab svg { width: 12px; }
    ai-transcript, ai-history { flex: 1; min-height: 0; }
    .drop {
      position: absolute; inset: 8px; display: grid; place-content: center; border: 2px dashed var(--accent); border-radius: var(--radius);
      background: color-mix(in srgb, var(--surface) 92%, transparent); color: var(--accent); font-weight: 600; pointer-events: none;
    }
  `];
}
