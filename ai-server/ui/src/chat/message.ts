import type { FileUIPart } from 'ai';
import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import '../actions/approval';
import type { Approval } from '../actions/approval';
import { actions } from '../actions/store';
import '../cards/card';
import { getErrorMessage, sendRequest } from '../core/api';
import { ThemedElement } from '../core/element';
import { controlStyles, createSubmitHandler, renderError, renderIcon, renderIconButton } from '../shared/controls';
import { strings } from '../shared/strings';
import { humanizeName, renderData } from '../shared/values';
import './markdown';
import { type ConversationController, type Message, type Part, getPartAction, isToolCall } from './conversation';

const getMessageText = ({ parts }: Message): string => parts.flatMap(part => (part.type === 'text' ? part.text : [])).join('\n\n');
const getMessageFiles = ({ parts }: Message): FileUIPart[] => parts.filter(part => part.type === 'file');

@customElement('ai-message')
export class MessageView extends ThemedElement {
  @property({ attribute: false }) message!: Message;
  @property({ attribute: false }) conversation!: ConversationController;
  @property({ attribute: false }) isLast = false;
  @property({ attribute: false }) isBusy = false;
  @state() private isEditing = false;
  @state() private hasCopied = false;
  @state() private errorMessage?: string;
  /** A part's body is not rendered until it is first expanded. */
  @state() private expandedPartIndexes = new Set<number>();

  get pendingApprovals(): Approval[] {
    return [...this.renderRoot.querySelectorAll<Approval>('ai-approval')].filter(card => card.action?.status === 'pending');
  }

  private async copyText(): Promise<void> {
    try {
      await navigator.clipboard.writeText(getMessageText(this.message));
      this.hasCopied = true;
      setTimeout(() => (this.hasCopied = false), 1500);
    } catch (error) {
      this.errorMessage = getErrorMessage(error);
    }
  }

  /** Uses `fetch`, because a link cannot send the host's headers. */
  private async downloadFile({ url, filename = '' }: FileUIPart): Promise<void> {
    try {
      const href = URL.createObjectURL(new Blob([await (await sendRequest(url)).blob()], { type: 'application/octet-stream' }));
      Object.assign(document.createElement('a'), { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 10_000);
    } catch (error) {
      this.errorMessage = getErrorMessage(error);
    }
  }

  private async setEditing(isEditing: boolean): Promise<void> {
    this.isEditing = isEditing;
    await this.updateComplete;
    this.queryShadowRoot(isEditing ? 'textarea' : '.tools button:last-child')?.focus();
  }

  override render(): TemplateResult {
    const { message, isLast, isBusy } = this;
    const isUser = message.role === 'user';
    if (this.isEditing) return this.renderEditor();
    if (!message.parts.length) return html``;
    const isIncomplete = ['max_tokens', 'content_filter'].includes(message.metadata?.stopReason ?? '');
    const isAwaitingApproval = message.parts.some(part => isToolCall(part) && part.state === 'approval-requested');
    const copyButton = renderIconButton(this.hasCopied ? 'check' : 'copy', this.hasCopied ? strings.copied : strings.copy, this.copyText);
    return html`
      <div class="parts ${message.role}">
        ${message.parts.map((part, index) => this.renderPart(part, index))}
        ${isIncomplete ? html`<p class="notice warn">${strings.cutShort}</p>` : nothing}${renderError(this.errorMessage)}
        ${this.conversation.unsentMessageIds.has(message.id) && !isLast && !isBusy ? html`<span class="badge warn">${strings.notSent}</span>` : nothing}
        <div class="row tools ${isLast ? 'shown' : ''}" ?hidden=${isLast && (isBusy || isAwaitingApproval) && !isUser}>
          ${getMessageText(message) ? copyButton : nothing}
          ${isUser && !isBusy ? renderIconButton('edit', strings.editMessage, () => this.setEditing(true)) : nothing}
          ${!isUser && isLast && !isBusy ? renderIconButton('redo', strings.regenerate, () => this.conversation.regenerate()) : nothing}
        </div>
      </div>`;
  }

  private renderPart(part: Part, index: number): unknown {
    const action = getPartAction(part);
    if (action) {
      // The original proposal's card renders its latest revision, so a revision gets no card of its own.
      const isSameProposal = (otherPart: Part): boolean => actions.getLatestRevision(getPartAction(otherPart)?.id ?? '') === actions.getLatestRevision(action.id);
      return this.message.parts.slice(0, index).some(isSameProposal) ? nothing : html`<ai-approval .actionId=${action.id}></ai-approval>`;
    }
    if (isToolCall(part)) {
      const isRunning = this.isBusy && this.isLast && part.state === 'input-available';
      // An approval card reports its own outcome.
      const badge = part.state === 'output-error' && !part.approval ? html`<span class="badge bad">${strings.toolFailed}</span>` : nothing;
      const toolId = part.type.slice('tool-'.length);
      const toolName = humanizeName(part.type.split('.').at(-1) ?? '');
      const label = html`<span class=${isRunning ? 'pulse' : ''} title=${toolId}>${toolName}</span>${badge}`;
      const result = part.errorText ?? part.output;
      return this.renderCollapsible(index, label, () => html`
        <p class="muted small">${strings.input}</p>${renderData(part.input)}
        ${result === undefined ? nothing : html`<p class="muted small">${strings.result}</p>${renderData(result)}`}`);
    }
    switch (part.type) {
      case 'text':
        return this.message.role === 'user' ? html`<p class="bubble" dir="auto">${part.text}</p>` : html`<ai-markdown .text=${part.text}></ai-markdown>`;
      case 'reasoning': {
        const label = html`<span class=${this.isBusy && part.state === 'streaming' ? 'pulse' : ''}>${strings.reasoning}</span>`;
        return this.renderCollapsible(index, label, () => html`<ai-markdown .text=${part.text}></ai-markdown>`);
      }
      case 'file':
        return html`<button class="file" @click=${() => this.downloadFile(part)}>${renderIcon('file')}<span class="truncate">${part.filename}</span></button>`;
      case 'data-aiui':
        return html`<ai-card .card=${part.data}></ai-card>`;
      default:
        return nothing;
    }
  }

  private renderCollapsible(index: number, label: TemplateResult, renderBody: () => TemplateResult): TemplateResult {
    return html`
      <details @toggle=${() => (this.expandedPartIndexes = new Set(this.expandedPartIndexes).add(index))}>
        <summary class="muted">${renderIcon('more')}${label}</summary>
        <div class="stack expanded">${this.expandedPartIndexes.has(index) ? renderBody() : nothing}</div>
      </details>`;
  }

  private renderEditor(): TemplateResult {
    const submitEdit = (fields: FormData): void => {
      this.isEditing = false;
      void this.conversation.sendMessage({ text: String(fields.get('text')), files: getMessageFiles(this.message) }, this.message.id);
    };
    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.isComposing || event.shiftKey || !['Enter', 'Escape'].includes(event.key)) return;
      event.preventDefault();
      if (event.key === 'Escape') void this.setEditing(false);
      else if (!this.isBusy) this.queryShadowRoot<HTMLFormElement>('form')?.requestSubmit();
    };
    return html`
      <form class="stack" @submit=${createSubmitHandler(submitEdit)}>
        <textarea class="field" name="text" aria-label=${strings.editMessage} ?required=${!getMessageFiles(this.message).length}
          .defaultValue=${getMessageText(this.message)} @keydown=${onKeyDown}></textarea>
        <div class="row">
          <span class="grow"></span>
          <button type="button" @click=${() => this.setEditing(false)}>${strings.cancel}</button>
          <button class="primary" ?disabled=${this.isBusy}>${strings.save}</button>
        </div>
      </form>`;
  }

  static override styles = [controlStyles, css`
    .parts { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; }
    .user { justify-items: end; gap: 6px; }
    .bubble { max-width: 88%; padding: 8px 14px; border-radius: calc(var(--radius) * 1.3); background: var(--raised); white-space: pre-wrap; overflow-wrap: anywhere; }
    .file { max-width: 88%; }
    .tools { gap: 0; height: 24px; margin-top: -6px; opacity: 0; }
    .tools .icon { width: 26px; height: 24px; outline-offset: -2px; }
    .tools svg { width: 14px; }
    .user .tools { margin-top: -4px; }
    :host(:hover) .tools, .tools:focus-within, .assistant .shown { opacity: 1; }
    @media (hover: none) { .tools { opacity: 1; } }
    summary { width: fit-content; min-height: 24px; font-size: 0.93em; outline-offset: -2px; }
    summary svg { width: 14px; }
    .expanded { gap: 4px; margin: 4px 0 0 6px; padding-left: 12px; border-left: 2px solid var(--line); }
    .data { font-size: 0.93em; }
    .data td, .data th { white-space: pre; }
    form { padding: 3px; }
  `];
}
