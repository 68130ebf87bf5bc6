import type { FileUIPart } from 'ai';
import { ApiError, encodePath, settings } from '../core/api';
import { strings } from '../shared/strings';

/** One file upload. It uses `XMLHttpRequest`, because `fetch` reports no upload progress. */
export class Upload {
  progress = 0;
  part?: FileUIPart;
  errorMessage?: string;
  private xhr = new XMLHttpRequest();
  private isCancelled = false;

  constructor(readonly file: File, private onChange: () => void) {
    this.sendFile().then(part => (this.part = part), (error: Error) => (this.errorMessage = error.message)).finally(onChange);
  }

  cancel(): void {
    this.isCancelled = true;
    this.xhr.abort();
  }

  private async sendFile(): Promise<FileUIPart> {
    const { xhr } = this;
    const form = new FormData();
    const headers = new Headers(await settings.headers());
    form.append('file', this.file);
    xhr.open('POST', `${settings.api}/attachments`);
    headers.forEach((value, name) => xhr.setRequestHeader(name, value));
    let idleTimer: number | undefined;
    await new Promise((resolve, reject) => {
      const resetIdleTimer = (): void => {
        clearTimeout(idleTimer);
        idleTimer = setTimeout(() => {
          reject(new Error(strings.uploadTimedOut));
          xhr.abort();
        }, settings.uploadTimeoutMs);
      };
      xhr.upload.addEventListener('progress', ({ loaded, total }) => {
        this.progress = loaded / total;
        resetIdleTimer();
        this.onChange();
      });
      xhr.addEventListener('loadend', resolve);
      resetIdleTimer();
      if (!this.isCancelled) xhr.send(form);
    }).finally(() => clearTimeout(idleTimer));
    if (xhr.status !== 201) throw new ApiError(xhr.status, xhr.responseText);
    const { id, fileName, mediaType } = JSON.parse(xhr.responseText) as Record<'id' | 'fileName' | 'mediaType', string>;
    return { type: 'file', filename: fileName, mediaType, url: settings.api + encodePath`/attachments/${id}` };
  }
}
