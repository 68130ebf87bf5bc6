// Regenerates the README's screenshot.
import { toolCallDelta, launchBrowser, refundCallDelta, textDelta, startFixture } from './harness.mjs';

const browser = await launchBrowser();
const cleanups = [];
const context = { viewport: { width: 1120, height: 750 }, deviceScaleFactor: 1.5 };
const { page, openChat, sendMessage, getButton, waitForText } = await startFixture({ after: cleanup => cleanups.push(cleanup) }, browser, { context });
await openChat();
await sendMessage('The mug in order 1003 arrived chipped. Refund $14.', [toolCallDelta('orders.get_order', { id: 1003 })],
  [textDelta('Nothing has been refunded yet, so here it is for you to check.'), refundCallDelta(1003, 1400)]);
await getButton('Confirm').waitFor();
await waitForText('14:58 left');
await page.screenshot({ path: `${import.meta.dirname}/../../docs/shop.png` });
await Promise.all(cleanups.map(cleanup => cleanup()));
await browser.close();
