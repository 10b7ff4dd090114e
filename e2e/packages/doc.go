// Package packages tests each way of installing Bloomery, from an empty folder outside the checkout.
package packages
