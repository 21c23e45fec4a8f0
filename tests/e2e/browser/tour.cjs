// Opens pages on a desk and on a phone. The arguments are a name for the tour, and in JSON the
// pages: a name, an address, a text to expect and perhaps a key to press. Pictures go to
// SNODO_SCREENSHOTS, if that names a folder.
const { assert, dashboard, inBrowser } = require('./browser.cjs');

const [tour, stops] = process.argv.slice(2);
const folder = process.env.SNODO_SCREENSHOTS;

inBrowser(async (page, sees) => {
  const cli = await dashboard();
  const look = async (name) => {
    for (const [screen, width, colorScheme] of [
      ['phone', 390, 'dark'],
      ['desk', 1280, 'light'],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      assert(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        `${name} is wider than a ${screen}`,
      );
      if (!folder) continue;
      const height = await page.evaluate(() => document.documentElement.scrollHeight);
      await page.setViewportSize({ width, height });
      await page.screenshot({ path: `${folder}/${tour}-${name}-${screen}.png` });
    }
  };

  await page.goto(cli.console_url);
  await sees('one-time link');
  await look('sign-in');
  await page.goto(cli.url);
  await page.getByRole('navigation', { name: 'Sections' }).waitFor();
  for (const [name, address, text, key] of JSON.parse(stops)) {
    await page.goto(`${cli.console_url}/#/${address}`);
    await page.locator('main[aria-busy=false]').waitFor();
    if (key) await page.keyboard.press(key);
    await sees(text);
    await look(name);
    await page.keyboard.press('Escape');
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByRole('button', { name: 'Light or dark' }).click();
  assert.notEqual(await background(), light);
  await cli.stop();
});
