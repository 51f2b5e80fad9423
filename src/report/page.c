// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/page.h"

#include <string.h>

#include "report/markup.h"

static const char head[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none';style-src 'unsafe-inline'\">\n";

/* Paper always gets the light colours. */
static const char colours[] =
	":root{color-scheme:light dark;--back:#fff;--ink:#1c2128;--soft:#57606a;--rule:#d8dee4;"
	"--tint:#f6f8fa;--s0:#0b62c4;--s1:#17803d;--s2:#a86400;--s3:#8250df;--s4:#6e7781;"
	"--s5:#cf222e;--s6:#0a8a94}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--back:#12161c;--ink:#e6edf3;"
	"--soft:#9da7b3;--rule:#30363d;--tint:#1a2029;--s0:#58a6ff;--s1:#4ac26b;--s2:#e3b341;"
	"--s3:#c297ff;--s4:#9da7b3;--s5:#ff7b72;--s6:#39d0d8}}\n"
	".s0{color:var(--s0)}.s1{color:var(--s1)}.s2{color:var(--s2)}.s3{color:var(--s3)}\n"
	".s4{color:var(--s4)}.s5{color:var(--s5)}.s6{color:var(--s6)}\n";

static const char text_styles[] =
	"body{background:var(--back);color:var(--ink);font:15px/1.45 system-ui,sans-serif;"
	"max-width:1160px;margin:0 auto;padding:16px 20px;overflow-wrap:anywhere}\n"
	"h1{font-size:24px;color:var(--s5)}h1.pass{color:var(--s1)}\n"
	"h2{font-size:18px;margin:28px 0 8px}h3{font-size:15px;margin:16px 0 4px}\n"
	"p{margin:6px 0}ul{margin:4px 0;padding-left:22px}p,li{max-width:62em}\n"
	"dl{display:grid;grid-template-columns:7em 1fr;gap:2px 12px}dd{margin:0}\n"
	"dt,figcaption p,.note,.lead,td.meaning{color:var(--soft)}\n"
	"summary{cursor:pointer;padding:3px 0}pre{white-space:pre-wrap;font-size:13px}\n"
	".checks{padding:0;border-top:1px solid var(--rule)}\n"
	".checks li{display:grid;grid-template-columns:7.5em 10.5em 1fr;gap:0 12px;"
	"max-width:none;padding:5px 0;border-bottom:1px solid var(--rule)}\n"
	".terms{grid-template-columns:fit-content(40%) 1fr;font-size:13px;padding:8px 12px;"
	"background:var(--tint);border-left:3px solid var(--rule)}.terms dt{font-weight:600}\n"
	".subject{border-bottom:1px solid var(--rule);margin-top:20px}.subject "
	"span{font-weight:400}\n"
	".check{padding:3px 0 3px 1.05em}a{color:inherit}code{font-size:13px}\n"
	".parts{width:100%}.parts td,.parts th{text-align:left;vertical-align:top}\n"
	".parts td:nth-child(odd){white-space:normal;overflow-wrap:break-word}\n"
	".wide{overflow-x:auto}\n"
	"table{border-collapse:collapse;font-variant-numeric:tabular-nums;white-space:nowrap}\n"
	"td,th{padding:3px 12px;text-align:right;border-bottom:1px solid var(--rule)}\n"
	"td:first-child,th:first-child{text-align:left}\n"
	".meaning{text-align:left;white-space:normal;overflow-wrap:normal;min-width:18em}\n"
	"td.meaning{font-size:13px}\n"
	".heat td,.heat th{text-align:center;border:1px solid var(--rule);padding:6px 10px}\n"
	"@media screen and (max-width:640px){.checks li{grid-template-columns:7.5em 1fr}\n"
	".checks span{grid-column:1/-1}}\n";

static const char drawing_styles[] =
	".figures{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,440px),1fr));"
	"gap:20px 32px;margin-top:24px}h2+.figures{margin-top:0}\n"
	"figure{margin:0;display:flex;flex-direction:column}figcaption{flex:1}figure h3{margin:0}\n"
	"figure p{margin:0;font-size:13px}figure svg{width:100%}\n"
	"svg text{fill:var(--soft);font-size:12px}path{fill:none;stroke:currentColor}\n"
	".grid{color:var(--rule)}.line{stroke-width:2;stroke-linejoin:round}\n"
	".dashed{stroke-dasharray:6 4}.dots{stroke-width:4;stroke-linecap:round;opacity:.75}\n"
	".large{stroke-width:8}.legend span{margin-right:14px;display:inline-block}\n"
	".legend i{display:inline-block;width:10px;height:10px;margin-right:5px;"
	"background:currentColor}\n"
	"svg.ladder text{font-family:monospace}svg.ladder g text,svg.ladder "
	"circle{fill:currentColor}\n"
	".arrow{stroke-width:1.5}.offending{font-weight:bold}\n";

/*
 * Paper cannot scroll or unfold, so what is wide shrinks or wraps, and every <details> is open unless it is of a check that did not fail. A
 * browser from before ::details-content prints only the summary of a closed one, so a summary must
 * say what failed.
 */
static const char print_styles[] =
	"@page{margin:14mm}\n"
	"@media print{:root{color-scheme:light;print-color-adjust:exact;"
	"-webkit-print-color-adjust:exact}\n"
	"body{font-size:12px;max-width:none;padding:0}h1{font-size:19px}\n"
	"h2{font-size:15px;margin-top:18px}h3{font-size:12px}\n"
	".terms,td.meaning,figure p,pre{font-size:10.5px}\n"
	"h1,h2,h3,summary,h2+.note,h3+.note,summary+.note,.outcome{break-after:avoid}\n"
	"figure,p,tr,li,dd,.terms,details{break-inside:avoid}\n"
	"details:not(.sound)::details-content{content-visibility:visible}summary{list-style:none}\n"
	".check{padding-left:0}details:has(pre){break-inside:auto}\n"
	".figures{grid-template-columns:1fr 1fr;gap:12px 20px}.legend{min-height:3em}\n"
	".wide{overflow:visible}svg.ladder{width:540px;max-width:100%;height:auto}\n"
	"td,th{padding:2px 5px}th,td:first-child{white-space:normal}.meaning{min-width:0}\n"
	"th,tr:has(.meaning){overflow-wrap:normal}.heat th{overflow-wrap:anywhere}\n"
	".heat td,.heat th{white-space:normal;padding:2px}\n"
	"[data-crowded]{width:100%;table-layout:fixed;font-size:6px}[data-crowded] "
	"td,[data-crowded] th{padding:0}\n"
	"[data-crowded] tr>:first-child{width:10%}[data-crowded] "
	"[scope=col]{writing-mode:vertical-rl}}\n";

void page_element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	markup_text(out, text);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void page_note(FILE *out, const char *text)
{
	page_element(out, "p class=\"note\"", text);
	fputc('\n', out);
}

void page_lines(FILE *out, const line_list *lines)
{
	if (!lines->count)
		return;
	fputs("<pre>", out);
	markup_lines(out, lines);
	fputs("</pre>\n", out);
}

void page_line(void *context, const char *label, const char *text)
{
	page_element(context, "dt", label);
	page_element(context, "dd", text);
	fputc('\n', context);
}

void page_begin(FILE *out, const char *headline, bool passed)
{
	fprintf(out, "%s<style>\n%s%s%s%s</style>\n<title>cmstress ", head, colours, text_styles,
		drawing_styles, print_styles);
	markup_text(out, headline);
	fputs("</title></head><body>\n", out);
	page_element(out, passed ? "h1 class=\"pass\"" : "h1", headline);
	fputc('\n', out);
}

void page_end(FILE *out)
{
	fputs("</body></html>\n", out);
}
