package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// refuseRepeatedKeys finds a key that a policy has twice, of which kubectl would silently keep the last.
// Text that is not YAML is left to the decoder.
func refuseRepeatedKeys(text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
		if first, again := repeatedKey(document, false); again != nil {
			hint := "keep one"
			if again.Value == "apiVersion" || again.Value == "kind" {
				hint = "put a line --- between two objects"
			}
			return fmt.Errorf("line %d: %s is already set on line %d; %s", again.Line, again.Value, first.Line, hint)
		}
	}
	return nil
}

func repeatedKey(node *yaml.Node, inPolicy bool) (first, again *yaml.Node) {
	seen := map[string]*yaml.Node{}
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1].Value
		inPolicy = inPolicy || key.Value == "kind" && (value == kindCluster || value == kindApp)
		if seen[key.Value] != nil && again == nil && key.Value != "<<" {
			first, again = seen[key.Value], key
		}
		seen[key.Value] = key
	}
	if inPolicy && again != nil {
		return first, again
	}
	for _, child := range node.Content {
		if first, again := repeatedKey(child, inPolicy); again != nil {
			return first, again
		}
	}
	return nil, nil
}
