import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property } from 'lit/decorators.js';
import { live } from 'lit/directives/live.js';
import { ThemedElement } from '../core/element';
import type { Agent } from '../core/types';
import { controlStyles, getInputValue, renderIcon, renderIconButton } from '../shared/controls';
import { formatString, strings } from '../shared/strings';
import type { ConversationController } from './conversation';
import { Upload } from './upload';

/** Safari ends an IME composition before the `keydown` of its Enter, so only this `keyCode` identifies that event. */
const IME_KEY_CODE = 229;
const ACCEPTED_MEDIA_TYPES: Record<string, string> = { image: 'image/png,image/jpeg,image/gif,image/webp', pdf: 'application/pdf' };

@customElement('ai-composer')
export class Composer extends ThemedElement {
  @property({ attribute: false }) conversation!: ConversationController;
  @property({ attribute: false }) agent!: Agent;

  override firstUpdated(): void {
    this.conversation.bindHost(this);
  }

  async focusInput(): Promise<void> {
    await this.updateComplete;
    this.queryShadowRoot('textarea')?.focus({ preventScroll: true });
  }

  attachFiles(files: Iterable<File>): void {
    this.conversation.uploads = [...this.conversation.uploads, ...[...files].map(file => new Upload(file, () => this.conversation.notify()))];
    this.requestUpdate();
  }

  private removeUpload(upload: Upload): void {
    upload.cancel();
    this.conversation.uploads = this.conversation.uploads.filter(otherUpload => otherUpload !== upload);
    this.requestUpdate();
    void this.focusInput();
  }

  /** A failed upload must be removed first, so that the user does not assume that it was sent. */
  private get canSend(): boolean {
    const { conversation, conversation: { uploads } } = this;
    return !conversation.isBusy && !conversation.isLoading && Boolean(conversation.draft.trim() || uploads.length) && uploads.every(({ part }) => part);
  }

  private submitDraft(): void {
    if (!this.canSend) return;
    const draft = { text: this.conversation.draft.trim(), files: this.conversation.uploads.flatMap(({ part }) => part ?? []) };
    this.conversation.draft = '';
    this.conversation.uploads = [];
    this.emitEvent('send', draft);
  }

  private onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
    if (!this.conversation.draft && !this.conversation.uploads.length) this.emitEvent('shortcut', event);
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    this.submitDraft();
  }

  /** Copied spreadsheet cells include an image of the selection, but the user means to paste the text. */
  private onPaste(event: ClipboardEvent): void {
    const { files, types } = event.clipboardData ?? {};
    if (!files?.length || !this.agent.accepts.length || (types?.includes('text/html') && types.includes('text/plain'))) return;
    event.preventDefault();
    this.attachFiles(files);
  }

  private onFilesSelected({ target }: Event): void {
    const fileInput = target as HTMLInputElement;
    this.attachFiles(fileInput.files ?? []);
    fileInput.value = '';
  }

  override render(): TemplateResult {
    const { conversation, agent: { accepts, allowedModels } } = this;
    const onInput = (event: Event): void => {
      conversation.draft = getInputValue(event);
      this.requestUpdate();
    };
    const stopRun = (): unknown => Promise.all([conversation.stop(), this.focusInput()]);
    return html`
      <div class="panel box">
        ${this.conversation.uploads.map(upload => this.renderUpload(upload))}
        <textarea rows="1" dir="auto" aria-label=${strings.message} placeholder=${strings.placeholder} .value=${live(conversation.draft)}
          @input=${onInput} @keydown=${this.onKeyDown} @paste=${this.onPaste}></textarea>
        <div class="row">
          ${accepts.length ? html`
            ${renderIconButton('attach', strings.attach, () => this.queryShadowRoot('input')?.click())}
            <input type="file" multiple hidden accept=${accepts.includes('file') ? nothing : accepts.map(kind => ACCEPTED_MEDIA_TYPES[kind]).join()}
              @change=${this.onFilesSelected}>` : nothing}
          ${allowedModels.length ? html`
            <select class="muted small truncate" aria-label=${strings.model} @change=${(event: Event) => (conversation.model = getInputValue(event))}>
              <option value="">${strings.defaultModel}</option>
              ${allowedModels.map(model => html`<option ?selected=${model === conversation.model}>${model}</option>`)}
            </select>` : nothing}
          <span class="grow"></span>
          ${conversation.isBusy
            ? html`<button class="icon primary stop" aria-label=${strings.stop} @click=${stopRun}>${renderIcon('stop')}</button>`
            : html`<button class="icon primary" aria-label=${strings.send} ?disabled=${!this.canSend} @click=${this.submitDraft}>${renderIcon('send')}</button>`}
        </div>
      </div>`;
  }

  private renderUpload(upload: Upload): TemplateResult {
    const { file, part, errorMessage, progress } = upload;
    return html`
      <div class="row chip">
        ${renderIcon(errorMessage ? 'warning' : 'file')}
        <div class="grow"><p class="truncate">${file.name}</p>${errorMessage ? html`<p class="small failure" role="alert">${errorMessage}</p>` : nothing}</div>
        ${part || errorMessage ? nothing : html`<progress aria-label=${file.name} .value=${progress}></progress>`}
        ${renderIconButton('close', formatString(strings.removeFile, file.name), () => this.removeUpload(upload))}
      </div>`;
  }

  static override styles = [controlStyles, css`
    :host { width: 100%; max-width: 792px; margin: 0 auto; padding: 4px 12px 12px; box-sizing: border-box; }
    .box { display: grid; grid-template-columns: minmax(0, 1fr); gap: 4px; padding: 8px; border-radius: calc(var(--radius) * 1.3); box-shadow: 0 1px 6px #0000000d; }
    .box:has(textarea:focus) { border-color: var(--accent); }
    textarea { field-sizing: content; max-height: 30vh; padding: 4px 8px; border: 0; background: none; resize: none; }
    textarea:focus-visible { outline: 0; }
    select { field-sizing: content; max-width: 60%; padding: 4px; border: 0; border-radius: 6px; background: var(--surface); }
    .icon.primary { border-radius: 50%; }
    .stop svg { fill: currentColor; }
    .chip { padding: 2px 2px 2px 10px; border-radius: 8px; background: var(--raised); }
    .failure { color: var(--bad); }
    progress { width: 72px; accent-color: var(--accent); }
  `];
}
