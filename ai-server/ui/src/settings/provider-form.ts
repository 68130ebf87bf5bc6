import { css, html, nothing } from 'lit';
import { customElement, state } from 'lit/decorators.js';
import { live } from 'lit/directives/live.js';
import { callAdminApi } from '../core/api';
import { createSubmitHandler, getInputValue } from '../shared/controls';
import { formatString, strings } from '../shared/strings';
import { SettingsSection } from './section';

interface Provider {
  id: string;
  label: string;
  defaultBaseUrl?: string;
  defaultModel?: string;
  requiresBaseUrl: boolean;
}

/** Other fields of the response, such as limits, are sent back unchanged. */
interface Settings {
  enabled: boolean;
  provider?: string | null;
  model?: string;
  baseUrl?: string;
  apiKey?: string;
  hasApiKey: boolean;
  effective?: { provider: string; model: string };
  missing?: string;
  problem?: string;
}

function describeProblem({ missing, enabled, provider, problem }: Settings): string | undefined {
  if (missing) return formatString(strings.missing, missing);
  return enabled && !provider && problem ? strings.setUp : problem;
}

@customElement('ai-provider-form')
export class ProviderForm extends SettingsSection {
  @state() private providers: Provider[] = [];
  @state() private models: string[] = [];
  @state() private savedSettings?: Settings;
  @state() private edits: Partial<Settings> = {};

  override firstUpdated(): void {
    void this.runOperation(async () => {
      this.providers = (await callAdminApi<{ providers: Provider[] }>('/providers')).providers;
      this.savedSettings = await callAdminApi<Settings>('/settings');
    });
  }

  private get formValues(): Partial<Settings> {
    return { provider: null, ...this.savedSettings, ...this.edits };
  }

  private applyEdits(edits: Partial<Settings>): void {
    this.edits = { ...this.edits, ...edits };
    this.successMessage = undefined;
  }

  private saveSettings(): Promise<void> {
    return this.runOperation(async () => {
      this.savedSettings = await callAdminApi<Settings>('/settings', 'PUT', this.formValues);
      this.edits = {};
      await this.session.refresh();
      return strings.saved;
    });
  }

  private testConnection(): Promise<void> {
    return this.runOperation(async () => {
      const { model, latencyMs, error } = await callAdminApi<{ model: string; latencyMs: number; error?: string }>('/test', 'POST', this.formValues);
      if (error) throw new Error(error);
      return formatString(strings.testPassed, model, latencyMs);
    });
  }

  /** The models are only suggestions, so a failure is ignored here; the connection test reports its cause. */
  private async listModels(): Promise<void> {
    const { provider, baseUrl, apiKey } = this.formValues;
    if (!apiKey && !baseUrl && provider !== this.savedSettings?.provider) return;
    this.models = await callAdminApi<{ models: string[] }>('/models', 'POST', this.formValues).then(({ models }) => models, () => []);
  }

  override render(): unknown {
    const { savedSettings, formValues } = this;
    if (!savedSettings) return this.resultNotice;
    const provider = this.providers.find(({ id }) => id === formValues.provider);
    const createInputHandler = (name: 'apiKey' | 'baseUrl' | 'model') => (event: Event): void => this.applyEdits({ [name]: getInputValue(event) });
    const onProviderChange = (event: Event): void => this.applyEdits({ provider: getInputValue(event) || null, model: '', baseUrl: '', apiKey: '' });
    const notice = describeProblem(savedSettings);
    return html`
      <form class="panel padded stack" aria-busy=${this.isBusy} @submit=${createSubmitHandler(() => this.saveSettings())}>
        ${notice ? html`<p class="notice warn">${notice}</p>` : nothing}
        <div class="stack pair"><label for="provider">${strings.provider}</label>
          <select id="provider" class="field" @change=${onProviderChange}>
            <option value="" .selected=${!provider}>${strings.hostProvider}</option>
            ${this.providers.map(({ id, label }) => html`<option value=${id} .selected=${id === formValues.provider}>${label}</option>`)}
          </select>
        </div>
        ${provider ? html`
          <label>${strings.apiKey}
            <input class="field" type="password" autocomplete="new-password" .value=${live(formValues.apiKey ?? '')} @input=${createInputHandler('apiKey')}
              placeholder=${savedSettings.hasApiKey && savedSettings.provider === provider.id ? strings.keyKept : ''}>
          </label>
          <label>${strings.baseUrl}
            <input class="field" inputmode="url" ?required=${provider.requiresBaseUrl} placeholder=${provider.defaultBaseUrl ?? ''}
              .value=${live(formValues.baseUrl ?? '')} @input=${createInputHandler('baseUrl')}>
          </label>
          <label>${strings.model}
            <input class="field" list="models" placeholder=${provider.defaultModel ?? ''} .value=${live(formValues.model ?? '')}
              @input=${createInputHandler('model')} @focus=${this.listModels}>
          </label>
          <datalist id="models">${this.models.map(model => html`<option value=${model}></option>`)}</datalist>` : nothing}
        <label class="row switch">
          <input type="checkbox" .checked=${live(formValues.enabled === true)} @change=${() => this.applyEdits({ enabled: !formValues.enabled })}>${strings.enabled}
        </label>
        ${this.resultNotice}
        <div class="row">
          <button class="primary">${strings.save}</button>
          <button type="button" @click=${this.testConnection}>${strings.test}</button>
          <span class="grow muted small truncate effective-model">${savedSettings.effective ? formatString(strings.inUse, savedSettings.effective.model) : ''}</span>
        </div>
      </form>`;
  }

  static override styles = [SettingsSection.styles, css`
    .pair { gap: 4px; }
    .switch { font-weight: 400; }
    .switch input { width: 16px; height: 16px; margin: 0; accent-color: var(--accent); }
    .effective-model { text-align: end; }
  `];
}
