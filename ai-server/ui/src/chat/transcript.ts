import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { guard } from 'lit/directives/guard.js';
import { repeat } from 'lit/directives/repeat.js';
import { actions } from '../actions/store';
import { ThemedElement } from '../core/element';
import type { Agent } from '../core/types';
import { controlStyles, renderError, renderIcon, renderIconButton } from '../shared/controls';
import { strings } from '../shared/strings';
import './message';
import type { MessageView } from './message';
import type { ConversationController, Message } from './conversation';

/** A scroll position within this distance of the bottom counts as the bottom. */
const BOTTOM_THRESHOLD_PX = 24;
/** The minimum interval between renders, whatever the token rate. */
const RENDER_INTERVAL_MS = 60;

const AVERAGE_GROUP_SIZE = 16;

/** The browser skips the layout of off-screen groups. Boundaries depend only on ids, so loading earlier pages regroups nothing. */
function groupMessages(messages: Message[]): Message[][] {
  const groups: Message[][] = [];
  for (const message of messages) {
    const hash = [...message.id].reduce((sum, character) => sum + character.charCodeAt(0), 0);
    if (hash % AVERAGE_GROUP_SIZE === 0 || !groups.length) groups.push([]);
    groups.at(-1)?.push(message);
  }
  return groups;
}

@customElement('ai-transcript')
export class Transcript extends ThemedElement {
  @property({ attribute: false }) conversation!: ConversationController;
  @property({ attribute: false }) agent!: Agent;
  @state() private isPinnedToBottom = true;
  protected actions = actions.bindHost(this);
  private lastScrollTop = 0;
  private lastScrollHeight = 0;
  private lastRenderTime = 0;
  private hasBeenBusy = false;
  private resizeObserver = new ResizeObserver(() => this.isPinnedToBottom && this.scrollToBottom());

  override firstUpdated(): void {
    this.conversation.bindHost(this);
    this.renderRoot.querySelectorAll('.log, .content').forEach(element => this.resizeObserver.observe(element));
  }

  protected override async scheduleUpdate(): Promise<void> {
    const delayMs = this.lastRenderTime + RENDER_INTERVAL_MS - performance.now();
    if (this.hasUpdated && delayMs > 0) await new Promise(resolve => setTimeout(resolve, delayMs));
    this.lastRenderTime = performance.now();
    await super.scheduleUpdate();
  }

  scrollToBottom(): void {
    const scrollContainer = this.queryShadowRoot('.log');
    this.isPinnedToBottom = true;
    if (!scrollContainer) return;
    this.lastScrollHeight = scrollContainer.scrollHeight;
    scrollContainer.scrollTo(0, scrollContainer.scrollHeight);
  }

  private onScroll({ target }: Event): void {
    const { scrollTop, scrollHeight, clientHeight } = target as Element;
    if (scrollHeight - scrollTop - clientHeight < BOTTOM_THRESHOLD_PX) this.isPinnedToBottom ||= scrollTop > this.lastScrollTop;
    // Content that shrinks and grows again also scrolls up slightly, which is not a user scroll.
    else if (this.lastScrollTop - scrollTop > (scrollHeight === this.lastScrollHeight ? 0 : clientHeight)) this.isPinnedToBottom = false;
    this.lastScrollTop = scrollTop;
    this.lastScrollHeight = scrollHeight;
  }

  /** A wheel event fires before the next token can scroll back to the bottom. */
  private onWheel = {
    passive: true,
    handleEvent: ({ deltaY }: WheelEvent): void => {
      if (deltaY < 0 && this.lastScrollTop > 0) this.isPinnedToBottom = false;
    },
  };

  /** Forwards a shortcut from the composer only if exactly one card is pending and it is visible. */
  forwardShortcut(event: KeyboardEvent): void {
    const lastMessage = [...this.renderRoot.querySelectorAll<MessageView>('ai-message')].at(-1);
    const [card, ...otherCards] = lastMessage?.pendingApprovals ?? [];
    if (!card || otherCards.length || this.conversation.isBusy) return;
    const viewport = this.getBoundingClientRect();
    const cardBottom = card.getBoundingClientRect().bottom;
    const isVisible = cardBottom > viewport.top && cardBottom < viewport.bottom + BOTTOM_THRESHOLD_PX;
    const confirmsDestructiveAction = card.action?.destructive && event.key === 'Enter';
    if (isVisible && !confirmsDestructiveAction) card.onKeyDown(event);
  }

  override render(): TemplateResult {
    const { conversation } = this;
    const { messages, isBusy, errorMessage } = conversation;
    const lastMessage = messages.at(-1);
    const isStreamingText = lastMessage?.role === 'assistant' && lastMessage.parts.at(-1)?.type === 'text';
    const isUnanswered = lastMessage?.role === 'user' && !isBusy;
    const retryButton = html`<button @click=${() => conversation.retry()}>${strings.retry}</button>`;
    this.hasBeenBusy ||= isBusy;
    // While tokens arrive, only the last group changes.
    const groups = repeat(groupMessages(messages), group => group.at(0)?.id, group =>
      guard([group.length, group.at(-1), group.at(-1) === lastMessage, isBusy], () =>
        html`<div class="group">${repeat(group, ({ id }) => id, message => this.renderMessage(message, message === lastMessage))}</div>`));
    return html`
      <div class="log" role="region" aria-label=${strings.conversation} tabindex="0" @scroll=${this.onScroll} @wheel=${this.onWheel}>
        <div class="content">
          ${conversation.earlierCursor && !isBusy ? html`<button class="earlier" @click=${this.loadEarlierMessages}>${strings.earlier}</button>` : nothing}
          ${lastMessage || conversation.isLoading || errorMessage ? nothing : this.renderWelcome()}
          ${groups}
          ${isBusy && !isStreamingText ? html`<p class="muted pulse">${strings.working}</p>` : nothing}
          ${renderError(errorMessage, retryButton)}
          ${errorMessage ? nothing : isUnanswered ? html`<p>${retryButton}</p>`
            : conversation.canResume ? html`<p><button @click=${() => conversation.resumeRun()}>${strings.continue}</button></p>` : nothing}
        </div>
      </div>
      <span class="visually-hidden" role="status">${isBusy ? strings.working : this.hasBeenBusy && !errorMessage ? strings.answered : ''}</span>
      ${this.isPinnedToBottom ? nothing : html`<span class="latest panel">${renderIconButton('down', strings.latest, this.scrollToBottom)}</span>`}`;
  }

  private loadEarlierMessages(): void {
    this.isPinnedToBottom = false;
    this.queryShadowRoot('.log')?.scrollBy(0, 1);
    void this.conversation.loadEarlier();
  }

  private renderMessage(message: Message, isLast: boolean): TemplateResult {
    return html`<ai-message .message=${message} .conversation=${this.conversation} .isLast=${isLast} .isBusy=${this.conversation.isBusy}></ai-message>`;
  }

  private renderWelcome(): TemplateResult {
    const { isConfigured, isAdmin } = this.session;
    return html`
      <div class="welcome">
        <p class="lead">${this.agent.label}</p>
        <p class="muted">${this.agent.description}</p>
        ${isConfigured
          ? this.agent.suggestions.map(text => html`
            <button @click=${() => this.emitEvent('send', { text, files: [] })}><span class="grow">${text}</span>${renderIcon('more')}</button>`)
          : html`<p class="notice warn">${isAdmin ? strings.setUp : strings.notSetUp}</p>`}
      </div>`;
  }

  static override styles = [controlStyles, css`
    :host { position: relative; }
    .log { height: 100%; overflow: hidden auto; overscroll-behavior: contain; outline-offset: -2px; }
    .content { max-width: 792px; margin: auto; padding: 16px; }
    .content > * + *, ai-message + ai-message { margin-top: 10px; }
    .group { contain-intrinsic-height: auto 2000px; }
    .group:has(+ .group + .group) { content-visibility: auto; }
    .earlier { display: flex; margin: auto; overflow-anchor: none; }
    .welcome { display: grid; gap: 8px; max-width: 440px; margin: 12vh auto 0; }
    .lead { font-size: 1.45em; font-weight: 600; letter-spacing: -0.01em; }
    .lead + p { margin: -6px 0 12px; }
    .welcome button { padding: 10px 14px; border-radius: var(--radius); font-weight: 400; text-align: start; }
    .welcome svg { color: var(--muted); }
    .latest { position: absolute; bottom: 8px; left: calc(50% - 16px); display: flex; overflow: hidden; border-radius: 50%; box-shadow: var(--shadow); }
  `];
}
