// Command consumer stands for a program in another module.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bloomery-dev/bloomery/client"
)

func main() {
	c, err := client.New(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for _, key := range os.Args[2:] {
		maybe, err := c.Check(context.Background(), "products", key)
		fmt.Println(key, maybe, err)
	}
}
