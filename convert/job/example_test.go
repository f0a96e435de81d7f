package job_test

import (
	"fmt"
	"log"

	"github.com/factkey/factkey/convert/job"
)

// A job that was built in Go is written as a job file.
func ExampleJob_YAML() {
	j := &job.Job{
		Dimensions: []job.Dimension{{
			Table:        job.Table{Name: "customer", Source: []string{"dims/customer.csv"}},
			NaturalKey:   []string{"code"},
			SurrogateKey: "customer_key",
		}},
		Facts: []job.Fact{{
			Table:   job.Table{Name: "sales", Source: []string{"drops/*.csv"}},
			Lookups: []job.Lookup{{Dimension: "customer", OnMissing: job.Hold}},
		}},
	}
	text, err := j.YAML()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// dimensions:
	//   customer:
	//     source: dims/customer.csv
	//     natural_key: code
	//     surrogate_key: customer_key
	// facts:
	//   sales:
	//     source: "drops/*.csv"
	//     lookups:
	//     - dimension: customer
	//       on_missing: hold
}

// Schema gives what `factkey schema` prints.
func ExampleSchema() {
	fmt.Printf("%.56s", job.Schema())
	// Output:
	// {
	//   "$schema": "http://json-schema.org/draft-07/schema#"
}
