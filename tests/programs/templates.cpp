// templates [ROUNDS]: slow to compile, and at -O2 nearly all inlined when run.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#ifndef VARIANTS
#define VARIANTS 12
#endif

namespace shop
{

template <int N> struct Item {
	std::string name;
	std::variant<int, double, std::string> value;

	bool operator<(const Item &other) const
	{
		return name < other.name;
	}
};

template <int N> __attribute__((noinline)) std::size_t tally(std::mt19937 &random)
{
	std::vector<Item<N>> items;
	std::map<std::string, std::vector<Item<N>>> by_prefix;
	std::unordered_map<std::string, std::shared_ptr<Item<N>>> by_name;

	for (int i = 0; i < 2000; i++)
		items.push_back({ std::to_string(random() % 100000), i * N });
	std::sort(items.begin(), items.end());
	for (const auto &item : items) {
		by_prefix[item.name.substr(0, 2)].push_back(item);
		by_name[item.name] = std::make_shared<Item<N>>(item);
	}
	std::size_t sum = std::accumulate(
		by_prefix.begin(), by_prefix.end(), by_name.size(),
		[](std::size_t sum, const auto &entry) { return sum + entry.second.size(); });
	if constexpr (N > 1)
		sum += tally<N - 1>(random);
	return sum;
}

} // namespace shop

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): abort is the right answer
{
	std::mt19937 random(1);
	std::regex pattern("([0-9]+)(7|8)+[0-3]$");
	std::size_t sum = 0;

	for (long round = argc > 1 ? std::atol(argv[1]) : 10; round > 0; round--) {
		sum += shop::tally<VARIANTS>(random);
		for (int i = 0; i < 1000; i++)
			sum += std::regex_search(std::to_string(random()), pattern);
	}
	std::printf("%zu\n", sum);
}
