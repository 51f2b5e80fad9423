// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/page.h"

#include <string.h>

#include "report/markup.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src "
	"'unsafe-inline'\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--back:#fff;--ink:#1c2128;--soft:#57606a;--rule:#d8dee4;"
	"--s0:#0b62c4;--s1:#17803d;--s2:#b86e00;--s3:#8250df;--s4:#6e7781;--s5:#cf222e;--s6:#"
	"0a8a94}\n"
	"@media(prefers-color-scheme:dark){:root{--back:#12161c;--ink:#e6edf3;--soft:#9da7b3;--"
	"rule:#30363d;"
	"--s0:#58a6ff;--s1:#4ac26b;--s2:#e3b341;--s3:#c297ff;--s4:#9da7b3;--s5:#ff7b72;--s6:#"
	"39d0d8}}\n"
	"body{background:var(--back);color:var(--ink);font:15px/1.45 system-ui,sans-serif;"
	"max-width:1160px;margin:0 auto;padding:16px 20px;overflow-wrap:anywhere}\n"
	"h1{font-size:24px;color:var(--s5)}h1.pass{color:var(--s1)}h2{font-size:18px;margin:28px 0 "
	"8px}h3{font-size:15px;margin:0}\n"
	"dl{display:grid;grid-template-columns:7em 1fr;gap:2px 12px}dt,figcaption "
	"p,.note{color:var(--soft)}dd{margin:0}\n"
	".figures{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,440px),1fr));"
	"gap:20px 32px;margin-top:24px}\n"
	"figure{margin:0}figure p{margin:0;font-size:13px}figure svg{width:100%}svg "
	"text{fill:var(--soft);font-size:12px}\n"
	"path{fill:none;stroke:currentColor}.grid{color:var(--rule)}.line{stroke-width:2;stroke-"
	"linejoin:round}"
	".dashed{stroke-dasharray:6 "
	"4}.dots{stroke-width:4;stroke-linecap:round;opacity:.75}.large{stroke-width:8}\n"
	".s0{color:var(--s0)}.s1{color:var(--s1)}.s2{color:var(--s2)}.s3{color:var(--s3)}.s4{color:"
	"var(--s4)}.s5{color:var(--s5)}.s6{color:var(--s6)}\n"
	".legend span{margin-right:14px;white-space:nowrap}.legend "
	"i{display:inline-block;width:10px;height:10px;"
	"margin-right:5px;background:currentColor}\n"
	".wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums;"
	"white-space:nowrap}\n"
	"td,th{padding:3px 12px;text-align:right;border-bottom:1px solid "
	"var(--rule)}td:first-child,th:first-child{text-align:left}\n"
	".heat td,.heat th{text-align:center;border:1px solid var(--rule);padding:6px 10px}\n"
	"summary{cursor:pointer;padding:3px 0}\n"
	"svg.ladder text{font-family:monospace}\n"
	"svg.ladder g text,svg.ladder circle{fill:currentColor}.arrow{stroke-width:1.5}"
	".offending{font-weight:bold}pre{white-space:pre-wrap;font-size:13px}\n"
	"</style>\n";

void page_element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	markup_text(out, text);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void page_line(void *context, const char *label, const char *text)
{
	page_element(context, "dt", label);
	page_element(context, "dd", text);
	fputc('\n', context);
}

void page_begin(FILE *out, const char *headline, bool passed)
{
	fprintf(out, "%s<title>cmstress ", head);
	markup_text(out, headline);
	fputs("</title></head><body>\n", out);
	page_element(out, passed ? "h1 class=\"pass\"" : "h1", headline);
	fputc('\n', out);
}

void page_end(FILE *out)
{
	fputs("</body></html>\n", out);
}
