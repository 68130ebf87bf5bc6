import { after, before, test } from 'node:test';
import { launchBrowser, startFixture } from './harness.mjs';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Defines a test that has its own shop process and page. */
export const browserTest = (name, testBody, options) => test(name, async testContext => testBody(await startFixture(testContext, browser, options), testContext));
