package components

import (
	"maps"
	"slices"
	"strings"
)

// firstGiven tells an empty list, which replaces a default, from a missing one.
func firstGiven[T any](lists ...[]T) []T {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}

func asSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func lowered(words []string) []string {
	lower := make([]string, len(words))
	for i, word := range words {
		lower[i] = strings.ToLower(word)
	}
	return lower
}

func merged[V any](base, over map[string]V) map[string]V {
	result := map[string]V{}
	maps.Copy(result, base)
	maps.Copy(result, over)
	return result
}

func mapValues[V, W any](from map[string]V, convert func(V) W) map[string]W {
	result := make(map[string]W, len(from))
	for key, value := range from {
		result[key] = convert(value)
	}
	return result
}

func sortedKeys[V any](from map[string]V) []string { return slices.Sorted(maps.Keys(from)) }
