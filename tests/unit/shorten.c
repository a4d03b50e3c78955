#include "util/base/shorten.h"
#include "tests/unit/unit.h"

#define STRING "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static const struct {
	const char *name;
	size_t width;
	const char *shown;
} cases[] = {
	{ "<core::hash::sip::Hasher<S> as core::hash::Hasher>::write", 40, "Hasher::write" },
	{ "<alloc::vec::Vec<app::Order> as core::clone::Clone>::clone", 40,
	  "<Vec<Order> as Clone>::clone" },
	{ "<alloc::vec::Vec<app::Order> as core::clone::Clone>::clone", 20, "Vec::clone" },
	{ "<hashbrown::control::tag::Tag>::is_full", 30, "Tag::is_full" },
	{ "<<a::Outer as a::Get>::Inner as b::Show>::fmt", 18, "Outer::Inner::fmt" },
	{ "core::slice::<impl core::ops::Index<I> for [T]>::index", 14, "..[T]::index" },
	{ "core::ptr::drop_in_place::<fn(u8) -> alloc::string::String>", 15, "..drop_in_place" },
	{ "app::run::{closure#0}::{closure#1}", 29, "run::{closure#0}::{closure#1}" },
	{ "app::run::{{closure}}", 10, "run::{{c.." },
	{ "std::operator<=><char, std::char_traits<char>, std::allocator<char> >", 12,
	  "operator<=>" },
	{ "std::operator<< <std::char_traits<char> >", 20, "std::operator<< <..>" },
	{ "std::operator<<std::pair<int, int> >", 14, "std::operator<" },
	{ "std::unique_ptr<Node, std::default_delete<Node> >::operator->", 24,
	  "..unique_ptr::operator->" },
	{ "std::less<" STRING " >::operator()", 16, "less::operator()" },
	{ "Path::operator " STRING, 26, "operator std::basic_string" },
	{ "std::enable_if<(A)<(B), void>::check", 21, "std::enable_if::check" },
	{ "(anonymous namespace)::Pool::run(int) const::{lambda(int)#1}::operator()", 27,
	  "run::{lambda#1}::operator()" },
	{ STRING "::append", 68,
	  "std::basic_string<char, char_traits<char>, allocator<char> >::append" },
	{ STRING "::append", 30, "std::basic_string<..>::append" },
	{ "github.com/org/web.(*Server).Serve", 18, "..(*Server).Serve" },
	{ "int java.util.HashMap.hash(java.lang.Object)", 14, "..HashMap.hash" },
	{ "unlink_chunk.constprop.0", 14, "unlink_chunk.." },
	{ "JS:*render /srv/app/Page.Main.js:10:3", 14, "JS:*render /.." },
	{ "[kernel.kallsyms]", 16, "[kernel]" },
	{ "[libm.so.6+0x1a2b0]", 12, "[libm.so.6.." },
	{ "ns::\xe6\x97\xa5\xe6\x9c\xac<int>", 4, "\xe6\x97\xa5\xe6\x9c\xac" },
};

TEST(shortening_keeps_what_identifies_a_function)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_VEC struct buffer out = { 0 };

		name_add_shortened(&out, cases[i].name, cases[i].width);
		assert_string_equal(buffer_text(&out), cases[i].shown);
	}
}

TEST(a_shortened_name_fits_and_shows_what_was_sought)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		bool has_it = strstr(cases[i].name, "traits");

		for (size_t width = 0; width < 90; width++) {
			AUTO_VEC struct buffer out = { 0 };
			size_t used = name_add_showing(&out, cases[i].name, "TRAITS", width);

			assert_int_equal(used, text_width(buffer_text(&out)));
			assert_true(used <= width);
			assert_true(!has_it || width < 8 || strstr(buffer_text(&out), "traits"));
		}
	}
}
