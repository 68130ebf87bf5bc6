import { type CSSResultGroup, css, html } from 'lit';
import { state } from 'lit/decorators.js';
import { getErrorMessage } from '../core/api';
import { ThemedElement } from '../core/element';
import { controlStyles, renderError, renderIcon } from '../shared/controls';

/** A settings section that runs one operation at a time and displays its result. */
export class SettingsSection extends ThemedElement {
  @state() protected isBusy = false;
  @state() protected errorMessage?: string;
  @state() protected successMessage?: string;

  /** `operation` can return a success message. */
  protected async runOperation(operation: () => Promise<string | void>): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    this.errorMessage = undefined;
    this.successMessage = undefined;
    try {
      this.successMessage = (await operation()) || undefined;
    } catch (error) {
      this.errorMessage = getErrorMessage(error);
    }
    this.isBusy = false;
  }

  protected get resultNotice(): unknown {
    if (!this.successMessage) return renderError(this.errorMessage);
    return html`<div class="notice good" role="status">${renderIcon('check')}${this.successMessage}</div>`;
  }

  static override styles: CSSResultGroup = [controlStyles, css`
    .padded { padding: 16px; }
    [aria-busy='true'] button { cursor: progress; opacity: 0.7; }
  `];
}
