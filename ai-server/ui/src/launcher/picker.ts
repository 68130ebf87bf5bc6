import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement } from 'lit/decorators/custom-element.js';
import { property } from 'lit/decorators/property.js';
import { state } from 'lit/decorators/state.js';
import { ThemedElement } from '../core/element';
import { strings } from '../core/strings';

export interface Choice {
  id: string;
  label: string;
  description?: string;
}

/** A combobox. It dispatches `pick` with the id of the selected choice. */
@customElement('ai-picker')
export class Picker extends ThemedElement {
  @property() label = '';
  @property() listLabel = '';
  @property({ attribute: false }) getChoices: (query: string) => Choice[] = () => [];
  @state() private query = '';
  @state() private activeIndex = 0;

  reset(query = ''): void {
    this.query = query;
    this.activeIndex = 0;
  }

  private async onKeyDown(event: KeyboardEvent): Promise<void> {
    const choices = this.getChoices(this.query);
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing || !choices.length) return;
    event.preventDefault();
    if (!step) return this.emitEvent('pick', choices[this.activeIndex]?.id);
    this.activeIndex = (this.activeIndex + step + choices.length) % choices.length;
    await this.updateComplete;
    this.queryShadowRoot('[aria-selected=true]')?.scrollIntoView({ block: 'nearest' });
  }

  override render(): TemplateResult {
    const choices = this.getChoices(this.query);
    return html`
      <input role="combobox" aria-expanded="true" aria-controls="list" aria-activedescendant=${choices.length ? `a${this.activeIndex}` : nothing}
        aria-label=${this.label} placeholder=${this.label} .value=${this.query}
        @input=${(event: Event) => this.reset((event.target as HTMLInputElement).value)} @keydown=${this.onKeyDown}>
      <div id="list" role="listbox" aria-label=${this.listLabel} ?hidden=${!choices.length}>
        ${choices.map(({ id, label, description }, index) => html`
          <div id="a${index}" role="option" aria-selected=${index === this.activeIndex}
            @pointermove=${() => (this.activeIndex = index)} @click=${() => this.emitEvent('pick', id)}>
            <b>${label}</b> <span class="muted">${description}</span>
          </div>`)}
      </div>
      ${choices.length || !this.query.trim() ? nothing : html`<p class="muted" role="status">${strings.noMatch}</p>`}`;
  }

  static override shadowRootOptions = { ...ThemedElement.shadowRootOptions, delegatesFocus: true };
  static override styles = [ThemedElement.styles, css`
    input { width: 100%; padding: 14px 18px; border: 0; border-bottom: 1px solid var(--line); background: none; font-size: 16px; }
    input:focus-visible { outline: 0; }
    #list { max-height: 50vh; padding: 6px; overflow: auto; }
    [role='option'] { display: grid; padding: 9px 12px; border-radius: 8px; overflow-wrap: anywhere; cursor: pointer; }
    [aria-selected='true'] { background: color-mix(in srgb, var(--accent) 11%, transparent); }
    b { font-weight: 600; }
    p { padding: 18px; }
  `];
}
